package model

import (
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
)

func TestCallPieces(t *testing.T) {
	const x1, x2, none = `{"x":1}`, `{"x":2}`, wire.NoIndex
	for name, c := range map[string]struct {
		pieces []string
		want   string
	}{
		"no index":                {[]string{part(none, "a", "add", `{"x":`), part(none, "", "", "1}")}, `a add{"x":1}`},
		"no index, two calls":     {[]string{part(none, "a", "add", x1), part(none, "b", "add", x2)}, `a add{"x":1}, b add{"x":2}`},
		"no index, interleaved":   {[]string{part(none, "a", "add", `{"x":`), part(none, "b", "add", x2), part(none, "a", "", "1}")}, `a add{"x":1}, b add{"x":2}`},
		"no index and no ids":     {[]string{part(none, "", "add", x1), part(none, "", "add", x1), part(none, "", "sub", "")}, `new add{"x":1}, new add{"x":1}, new sub{}`},
		"all on index 0":          {[]string{part(0, "a", "add", x1), part(0, "b", "add", `{"x"`), part(0, "", "", ":2}")}, `a add{"x":1}, b add{"x":2}`},
		"interleaved by index":    {[]string{part(1, "a", "add", `{"x"`), part(2, "b", "sub", x2), part(1, "", "", ":1}")}, `a add{"x":1}, b sub{"x":2}`},
		"name and id repeated":    {[]string{part(0, "a", "add", `{"x":`), part(0, "a", "add", `{"y":1}`), part(0, "a", "add", "}"), part(0, "a", "add", "")}, `a add{"x":{"y":1}}`},
		"name split":              {[]string{part(0, "a", "a", ""), part(0, "", "d", ""), part(0, "", "d", x1)}, `a add{"x":1}`},
		"name split like a stem":  {[]string{part(0, "a", "go", ""), part(0, "", "goal", x1)}, `a gogoal{"x":1}`},
		"name split by arguments": {[]string{part(0, "a", "ad", `{"x"`), part(0, "", "d", ":1}")}, `a add{"x":1}`},
		"name growing":            {[]string{part(0, "a", "ad", ""), part(0, "a", "add", x1)}, `a add{"x":1}`},
		"name changed":            {[]string{part(0, "a", "add", ""), part(0, "", "unknown", x1)}, `a add{"x":1}`},
		"name last":               {[]string{part(0, "", "", x1), part(0, "a", "add", "")}, `a add{"x":1}`},
		"name not offered":        {[]string{part(0, "a", "oth", ""), part(0, "", "er", x1)}, `a other{"x":1}`},
		"id changed":              {[]string{part(0, "a", "add", `{"x"`), part(0, "b", "", ":1"), part(0, "c", "", "}")}, `a add{"x":1}`},
		"id shared":               {[]string{part(0, "a", "add", x1), part(1, "a", "add", x2)}, `a add{"x":1}, new add{"x":2}`},
		"whole call repeated":     {[]string{part(0, "a", "add", `{"x"`), part(0, "", "", ":1}"), part(0, "a", "add", x1)}, `a add{"x":1}`},
		"placeholder first":       {[]string{part(0, "a", "add", "{}"), part(0, "", "", x1)}, `a add{"x":1}`},
		"placeholder last":        {[]string{part(0, "a", "add", x1), part(0, "", "", "{}")}, `a add{"x":1}`},
		"a blank piece":           {[]string{part(0, "", "", ""), text("ok")}, ``},
		"empty arguments":         {[]string{part(0, "a", "add", " ")}, `a add{}`},
		"null arguments":          {[]string{part(0, "a", "add", "null"), delta(`"tool_calls":[{"id":"b","function":{"name":"add","arguments":null}}]`)}, `a add{}, b add{}`},
		"arguments as an object":  {[]string{delta(`"tool_calls":[{"id":"a","function":{"name":"add","arguments":{"x": 9007199254740993}}}]`)}, `a add{"x":9007199254740993}`},
		"encoded twice":           {[]string{part(0, "a", "add", quote(x1))}, `a add{"x":1}`},
		"cut off":                 {[]string{part(0, "a", "add", x1), part(1, "b", "add", `{"x":"hel`)}, `a add{"x":1}, b add{}!`},
		"cut off before them":     {[]string{part(0, "a", "add", ""), finish("length")}, `a add{}!`},
		"not an object":           {[]string{part(0, "a", "add", "[1]")}, `a add{}!`},
		"finished with stop":      {[]string{part(0, "a", "add", x1), finish("stop")}, `a add{"x":1}`},
		"empty finish mid-stream": {[]string{part(0, "a", "add", `{"x"`), finish(""), part(0, "", "", ":1}")}, `a add{"x":1}`},
		"finish after each call":  {[]string{part(0, "a", "add", x1), finish("tool_calls"), part(1, "b", "add", x2)}, `a add{"x":1}, b add{"x":2}`},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, streamOf(append(c.pieces, done)...))
			equal(t, callsOf(e.mustReply(offering(tool("add", "{}"), tool("sub", "{}"), tool("gogoal", "{}")))), c.want)
		})
	}
}

func TestAnIDFromAnEarlierTurnIsReplaced(t *testing.T) {
	e := serve(t, Settings{}, streamOf(part(0, "add:0", "add", `{"x":1}`), done))
	first := e.mustReply(loop.Request{})
	second := e.mustReply(loop.Request{Messages: []*loop.Message{user("go"), first, first.Calls[0].Answer(tools.Result{})}})
	equal(t, callsOf(first)+", "+callsOf(second), `add:0 add{"x":1}, new add{"x":1}`)
	equal(t, e.sent("messages.1.tool_calls.0.function.arguments"), quote(`{"x":1}`))
	equal(t, e.sent("messages.2.tool_call_id"), `"add:0"`)
}

func TestArgumentsNestedPastWhatJSONAllowsAreNotRun(t *testing.T) {
	deep := strings.Repeat("[", 10000) + strings.Repeat("]", 10000)
	e := serve(t, Settings{}, streamOf(part(0, "a", "put", `{"v":`+deep+`}`), done))
	equal(t, callsOf(e.mustReply(offering(tool("put", `{"properties":{"v":{"type":"array"}}}`)))), "a put{}!")
}
