package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// NeedsRepair reports whether providers would refuse schema as it is.
func NeedsRepair(schema json.RawMessage) bool { return !sameJSON(Repair(schema), string(schema)) }

func sameJSON(a, b string) bool {
	return a == b || reflect.DeepEqual(rawjson.Decode([]byte(a)), rawjson.Decode([]byte(b)))
}

// Repair changes what a provider would refuse, and only that. The server still validates against its own schema.
func Repair(schema json.RawMessage) string {
	if !rawjson.IsObject(string(schema)) {
		schema = json.RawMessage("{}")
	}
	doc := parseDocument(string(rawjson.Compact(string(schema))))
	top := rawjson.Members(doc.root.Source())
	isUsed := func(keyword string) bool { return doc.root.Get(keyword) != nil }
	if slices.ContainsFunc(combinators, isUsed) {
		flatten(&top, doc)
	}
	top.Set("type", `"object"`)
	if !top.Get("properties").IsObject() {
		top.Set("properties", "{}")
	}
	top.Delete("enum", "not")
	doc = parseDocument(top.String()) // a reference must hold in what is sent
	return repairNested(doc.root.Source(), doc, 0)
}

// flatten merges the properties of a top-level choice into one object, which is all that providers take there.
func flatten(top *rawjson.Object, doc document) {
	var properties rawjson.Object
	variants := map[string][]string{}
	seen := map[rawjson.Member]bool{}
	for _, branch := range doc.expand(combinators, doc.root) {
		for _, m := range rawjson.Members(branch.Get("properties").Source()) {
			if variants[m.Key] == nil {
				properties = append(properties, m)
			}
			if !seen[m] {
				seen[m] = true
				variants[m.Key] = append(variants[m.Key], m.Raw)
			}
		}
	}
	for i, m := range properties {
		if len(variants[m.Key]) > 1 {
			properties[i].Raw = `{"anyOf":` + array(variants[m.Key]) + "}"
		}
	}
	top.Delete(combinators...)
	top.Set("properties", properties.String())
	if required := requiredBy(doc.expand(conjunctions, doc.root)); required != nil {
		top.Set("required", string(rawjson.Encode(required)))
	}
}

// repairNested repairs schema, which may be a list of schemas, and each one inside it.
func repairNested(schema gjson.Result, doc document, depth int) string {
	switch {
	case depth > maxSchemaDepth || schema.Type == gjson.Null:
		return "{}"
	case schema.IsArray():
		var items []string
		for _, item := range schema.Array() {
			items = append(items, repairNested(item, doc, depth+1))
		}
		return array(items)
	case !schema.IsObject():
		return schema.Raw
	}
	var fields rawjson.Object
	for _, m := range rawjson.Members(schema) {
		value := gjson.Parse(m.Raw)
		switch m.Key {
		case "$ref":
			if doc.resolve(value.Str) == nil {
				continue
			}
		case "required":
			if !value.IsArray() {
				continue
			}
		case "anyOf", "oneOf", "allOf", "prefixItems":
			if !value.IsArray() {
				continue
			}
			m.Raw = repairNested(value, doc, depth)
		case "items", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
			"unevaluatedProperties", "propertyNames", "not", "if", "then", "else":
			m.Raw = repairNested(value, doc, depth+1)
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			named := rawjson.Members(value)
			for i := range named {
				named[i].Raw = repairNested(gjson.Parse(named[i].Raw), doc, depth+1)
			}
			m.Raw = named.String()
		}
		fields = append(fields, m)
	}
	isArray := slices.ContainsFunc(fields.Get("type").Array(), func(t gjson.Result) bool { return t.Str == "array" })
	if isArray && !fields.Get("items").Exists() {
		fields.Set("items", "{}")
	}
	return fields.String()
}

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func quote(text string) string { return string(rawjson.Encode(text)) }
