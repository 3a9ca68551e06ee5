package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/rawjson"
)

// ParseArguments returns args as one JSON object, or {} and false if that would take a guess.
func ParseArguments(args string, schema json.RawMessage) (json.RawMessage, bool) {
	encodedTwice := gjson.Parse(args).Type == gjson.String && json.Valid([]byte(args))
	if encodedTwice {
		args = gjson.Parse(args).Str
	}
	if rawjson.IsObject(args) {
		doc := parseDocument(string(schema))
		args = doc.unquote(gjson.Parse(args), []*rawjson.Node{doc.root}, 0)
	}
	if !rawjson.IsObject(args) { // asked again, since unquoting can nest it too deeply
		args = strings.TrimSpace(args)
		return json.RawMessage("{}"), args == "" || args == "null"
	}
	return rawjson.Compact(args), true
}

// unquote opens objects and arrays that came as strings, where none of the schemas has room for a string.
func (d document) unquote(value gjson.Result, schemas []*rawjson.Node, depth int) string {
	if schemas == nil || depth > maxSchemaDepth {
		return value.Raw
	}
	inner := gjson.Parse(value.Str)
	if value.Type != gjson.JSON && inner.Type != gjson.JSON {
		return value.Raw
	}
	branches := d.expand(combinators, schemas...)
	allows := func(kind string) bool {
		return slices.ContainsFunc(branches, func(b *rawjson.Node) bool {
			return slices.Contains(declaredTypes(b), kind) || typeOf(b) == kind
		})
	}
	fits := inner.IsObject() && allows("object") || inner.IsArray() && allows("array")
	if fits && !allows("string") && json.Valid([]byte(value.Str)) {
		value = inner
	}
	switch {
	case value.IsObject():
		members := rawjson.Members(value)
		for i, m := range members {
			members[i].Raw = d.unquote(gjson.Parse(m.Raw), valuesAt(branches, "properties", m.Key), depth+1)
		}
		return members.String()
	case value.IsArray():
		var items []string
		itemSchemas := valuesAt(branches, "items")
		for _, item := range value.Array() {
			items = append(items, d.unquote(item, itemSchemas, depth+1))
		}
		return array(items)
	}
	return value.Raw
}
