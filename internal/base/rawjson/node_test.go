package rawjson

import (
	"encoding/json"
	"testing"
)

func TestATreeKeepsOrderAndDigits(t *testing.T) {
	const text = `{"z":[9007199254740993,1.0,{"a":null}],"a":"<"}`
	root := Parse(text)
	if got := string(root.JSON()); got != text {
		t.Errorf("got %s", got)
	}
	if got := root.Get("z", "0").Text; got != "9007199254740993" {
		t.Errorf("z.0 is %s", got)
	}
	for _, path := range [][]string{{"y"}, {"y", "a"}, {"a", "0"}, {"z", "3"}, {"z", "-1"}, {"z", "01"}} {
		if root.Get(path...) != nil {
			t.Errorf("there is something at %v", path)
		}
	}
}

func TestAddAndRender(t *testing.T) {
	root := Parse(`{"a":"x"}`).Add(&Node{Key: "b", Text: "true"})
	got, err := root.Render(func(n *Node) (json.RawMessage, error) { return Encode([]string{n.Key, n.Text}), nil })
	if string(got) != `{"a":["a","x"],"b":true}` || err != nil || root.Get("b") == nil {
		t.Errorf("got %s, %v", got, err)
	}
}
