package main

import (
	"math"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

func TestBillChargesATenthForARepeatedPrefix(t *testing.T) {
	var b bill
	for _, step := range []struct {
		request string
		cost    float64
		lost    int
	}{
		{`{"tools": [1], "messages": [22]}`, 6, 0},
		{`{"messages":[22,333],"tools":[1]}`, 0.6 + 4, 0},
		{`{"tools":[1,4],"messages":[22,333]}`, 0.2 + 10, 1},
	} {
		before := b.total
		b.add(gjson.Parse(step.request))
		if cost := b.total - before; math.Abs(cost-step.cost) > 1e-9 || b.lost != step.lost {
			t.Errorf("%s cost %v with %d lost, want %v with %d", step.request, cost, b.lost, step.cost, step.lost)
		}
	}
}

func chatRequest(tool string, messages ...object) gjson.Result {
	tools := []object{{"function": object{"name": tool}}}
	return gjson.ParseBytes(rawjson.Encode(object{"tools": tools, "messages": messages}))
}

func TestChatModelCallsAsTheRequestAllows(t *testing.T) {
	for _, c := range []struct{ listed, said, want string }{
		{"mcp_books_read_ledger", "hello", "mcp_books_read_ledger"},
		{"find_tools", "hello books__read_ledger", "call_tool"},
		{"find_tools", "hello", "find_tools"},
		{"other", "hello", ""},
		{"mcp_books_read_ledger", "another message", ""},
	} {
		delta, err := newChatModel([]string{"hello"}, nil).reply(chatRequest(c.listed, object{"content": c.said}))
		got := gjson.GetBytes(rawjson.Encode(delta), "tool_calls.0.function.name").Str
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("with %s and %q it called %q, %v; want %q", c.listed, c.said, got, err, c.want)
		}
	}
}

func TestChatModelRefusesACutResult(t *testing.T) {
	for size, whole := range map[int]bool{resultBytes: true, resultBytes / 2: false} {
		model := newChatModel([]string{"hello"}, nil)
		model.sheets = 1
		result := object{"role": "tool", "content": `echo:{"sheet":1}` + strings.Repeat("x", size)}
		if _, err := model.reply(chatRequest("read_ledger", object{"content": "hello"}, result)); (err == nil) != whole {
			t.Errorf("a result of %d bytes: %v", size, err)
		}
	}
}
