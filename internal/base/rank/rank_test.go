package rank

import (
	"slices"
	"testing"
)

var plain = Field{Weight: 1, LengthCost: UsualLengthCost}

func TestSearch(t *testing.T) {
	index := New([][]string{
		{"createTicket", "Opens a ticket about an order."},
		{"getOrderStatus", "Says where a parcel is."},
		{"发票", "电子发票会在发货后发送到邮箱"},
		{"shipping", "发货时间"},
		{"", ""},
	}, Field{Weight: 3, LengthCost: UsualLengthCost}, plain)
	for query, want := range map[string][]int{
		"orders":         {1, 0}, // stemmed, and the name weighs more
		"getorderstatus": {1},
		"SHIPPED":        {3},
		"怎么开发票":          {2, 3},
		"order 发票 发货":    {2, 3}, // all four match, and the limit is two
		"the of a":       nil,
		"\xff":           nil,
		"":               nil,
	} {
		var got []int
		for _, hit := range index.Search(query, 2) {
			got = append(got, hit.Doc)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", query, got, want)
		}
	}
	if hits := New(nil, plain).Search("order", 5); len(hits) > 0 {
		t.Errorf("an empty index gave %v", hits)
	}
}

func TestTerms(t *testing.T) {
	got := slices.Collect(stemmer{}.terms("listFiles in_box 查订单v2"))
	if want := []string{"list", "file", "listfil", "box", "查", "订", "查订", "单", "订单", "v2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
