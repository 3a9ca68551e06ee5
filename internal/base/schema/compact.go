package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// details are the keywords that explain or narrow a value. A call can be written without them.
var details = []string{
	"$schema", "$comment", "title", "description", "default", "example", "examples", "deprecated",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems",
	"propertyNames",
}

// Compact returns the shape of schema alone: every parameter, with its type, its choices and whether it is required.
func Compact(schema json.RawMessage) json.RawMessage {
	text := string(Trim(schema))
	if !rawjson.IsObject(text) {
		return schema
	}
	c := compactor{keepBranches: strings.Contains(text, "/anyOf/")}
	return json.RawMessage(c.schema(gjson.Parse(text), 0).String())
}

type compactor struct {
	keepBranches bool // a reference may lead into one
}

func (c compactor) schema(schema gjson.Result, depth int) (kept rawjson.Object) {
	for _, member := range rawjson.Members(schema) {
		value := gjson.Parse(member.Raw)
		if isDetail(member.Key, value) {
			continue
		}
		switch member.Key {
		case "properties":
			member.Raw = c.named(value, schema.Get("required").Array(), depth)
		case "patternProperties", "$defs", "definitions":
			member.Raw = c.each(value, depth)
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf":
			member.Raw = c.nested(value, depth)
		}
		kept = append(kept, member)
	}
	return kept
}

func isDetail(keyword string, value gjson.Result) bool {
	switch keyword {
	case "additionalProperties":
		return value.IsBool()
	case "required":
		return value.Raw == "[]"
	}
	return slices.Contains(details, keyword)
}

// nested compacts a schema or a list of them.
func (c compactor) nested(value gjson.Result, depth int) string {
	switch {
	case depth >= maxSchemaDepth:
		return value.Raw
	case value.IsObject():
		return c.schema(value, depth+1).String()
	case value.IsArray():
		var items []string
		for _, item := range value.Array() {
			items = append(items, c.nested(item, depth+1))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return value.Raw
}

// each compacts the values of an object, whose keys are names and not keywords.
func (c compactor) each(object gjson.Result, depth int) string {
	if !object.IsObject() {
		return object.Raw
	}
	members := rawjson.Members(object)
	for i, member := range members {
		members[i].Raw = c.nested(gjson.Parse(member.Raw), depth)
	}
	return members.String()
}

// named compacts properties. An optional one loses its choice of null, since leaving it out says the same.
func (c compactor) named(properties gjson.Result, required []gjson.Result, depth int) string {
	compact := c.each(properties, depth)
	if c.keepBranches || !properties.IsObject() || !strings.Contains(compact, nullBranch) {
		return compact
	}
	isRequired := map[string]bool{}
	for _, name := range required {
		isRequired[name.Str] = true
	}
	members := rawjson.Members(gjson.Parse(compact))
	for i, member := range members {
		branches := gjson.Get(member.Raw, "anyOf").Array()
		if isRequired[member.Key] || len(branches) != 2 {
			continue
		}
		if member.Raw == `{"anyOf":[`+branches[0].Raw+","+nullBranch+"]}" {
			members[i].Raw = branches[0].Raw
		}
	}
	return members.String()
}

const nullBranch = `{"type":"null"}`
