package model

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/schema"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

func TestNamesAreLegalUniqueAndMappedBack(t *testing.T) {
	long := strings.Repeat("x", 70)
	var offered []*tools.Tool
	for _, name := range []string{"scene.list", "scene_list", "scene list", "ls", "3d", "_hidden", "查询", "删除", "tool_ls", long, long + "y"} {
		offered = append(offered, tool(name, "{}"))
	}
	e := serve(t, Settings{}, say("ok"))
	e.mustReply(offering(offered...))
	equal(t, e.sent("tools.1.function.name"), `"scene_list"`)
	for i, wire := range gjson.Parse(e.sent("tools.#.function.name")).Array() {
		equal(t, LegalName(wire.Str), true)
		e := serve(t, Settings{}, streamOf(part(0, "a", wire.Str, "{}"), done))
		message := e.mustReply(offering(offered...))
		equal(t, message.Calls[0].Name, offered[i].Name)
		e.mustReply(loop.Request{Messages: []*loop.Message{message}})
		equal(t, e.sent("messages.0.tool_calls.0.function.name"), wire.Raw)
	}
}

func TestTooManyToolsAreRefusedAndNotDropped(t *testing.T) {
	var offered []*tools.Tool
	for i := range MaxTools + 1 {
		offered = append(offered, tool(fmt.Sprint("tool", i), "{}"))
	}
	e := serve(t, Settings{}, say("ok"))
	e.mustReply(offering(offered[:MaxTools]...))
	contains(t, e.mustFail(offering(offered...)), "129 tools")
	equal(t, e.sent("tools.#"), "128")
}

// object is a schema whose one property is a, with more keywords if given.
func object(a string, more ...string) string {
	return strings.Join(append([]string{`{"type":"object","properties":{"a":` + a + "}"}, more...), ",") + "}"
}

func TestRepair(t *testing.T) {
	const empty = `{"type":"object","properties":{}}`
	for name, c := range map[string]struct{ schema, want string }{ // with no want, it must pass as it is
		"order and integers":  {schema: `{"properties":{"z":{"maximum":9007199254740993},"a":true},"type":"object"}`},
		"keywords as names":   {schema: `{"type":"object","properties":{"required":{},"$ref":{},"type":{"default":{"type":"array"}}}}`},
		"references":          {schema: object(`{"anyOf":[{"$ref":"#"},{"$ref":"#/$defs/a~1b%20c"},{"$ref":"#/properties/a/anyOf/0"}]}`, `"$defs":{"a/b c":{}}`)},
		"missing":             {"", empty},
		"null":                {"null", empty},
		"nulls":               {`{"type":null,"properties":null,"required":null,"anyOf":null}`, empty},
		"nullable top":        {`{"type":["object","null"]}`, empty},
		"no items":            {object(`{"type":["array","null"],"required":true}`), object(`{"type":["array","null"],"items":{}}`)},
		"null property":       {object("null"), object("{}")},
		"dangling reference":  {object(`{"$ref":"#/$defs/Gone","title":"A"}`), object(`{"title":"A"}`)},
		"remote reference":    {object(`{"$ref":"https://schemas.invalid/a.json"}`), object("{}")},
		"in a rare keyword":   {object(`{"unevaluatedItems":{"$ref":"#/gone"}}`), object(`{"unevaluatedItems":{}}`)},
		"into a merged place": {`{"type":"object","anyOf":[` + object(`{"$ref":"#/anyOf/1"}`) + `,{}]}`, object("{}")},
		"choice at the top": {
			`{"oneOf":[` + object(`{"const":1}`, `"required":["a"]`) + `,{"properties":{"a":{"const":2},"b":{}}},` + object(`{"const":1}`) + "]}",
			`{"properties":{"a":{"anyOf":[{"const":1},{"const":2}]},"b":{}},"type":"object"}`},
		"reference at the top": {
			`{"$ref":"#/$defs/A","$defs":{"A":{"allOf":[{"$ref":"#"},{"properties":{"a":{}},"required":["a"]}]}}}`,
			`{"$defs":{"A":{"allOf":[{"$ref":"#"},{"properties":{"a":{}},"required":["a"]}]}},"properties":{"a":{}},"required":["a"],"type":"object"}`},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, say("ok"))
			e.mustReply(offering(tool("put", c.schema)))
			equal(t, e.sent("tools.0.function.parameters"), cmp.Or(c.want, c.schema))
			equal(t, schema.NeedsRepair([]byte(c.schema)), c.want != "")
		})
	}
	equal(t, schema.NeedsRepair([]byte(`{"type": "object", "properties": {"\u540d": {}}}`)), false)
}
