package schema

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	"agentchat/internal/base/rawjson"
)

// For returns the schema of the struct T. A field is required unless it is omitempty or omitzero, and its jsonschema
// tag describes it. For panics on a type that it has no schema for, which any test of the tool shows.
//
// Users pin the definitions that serve-mcp serves, so the order of the keywords must not change.
func For[T any]() json.RawMessage {
	return json.RawMessage(derive(reflect.TypeFor[T](), "").String())
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
	reflect.Float64: "number", reflect.Slice: "array", reflect.Struct: "object", reflect.Map: "object",
}

func derive(t reflect.Type, description string) rawjson.Object {
	if t.Kind() == reflect.Pointer {
		return derive(t.Elem(), description)
	}
	if t == reflect.TypeFor[json.RawMessage]() { // such as another tool's arguments
		t = reflect.TypeFor[map[string]any]()
	}
	name := jsonTypes[t.Kind()]
	if name == "" {
		panic("schema: no schema for the type " + t.String())
	}
	keywords := rawjson.Object{{Key: "type", Raw: quote(name)}}
	if description != "" {
		keywords.Set("description", quote(description))
	}
	switch t.Kind() {
	case reflect.Slice:
		keywords.Set("items", derive(t.Elem(), "").String())
	case reflect.Struct:
		addFields(&keywords, t)
	}
	return keywords
}

func addFields(keywords *rawjson.Object, t reflect.Type) {
	var properties rawjson.Object
	var required []string
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" {
			continue
		}
		name = cmp.Or(name, field.Name)
		properties.Set(name, derive(field.Type, field.Tag.Get("jsonschema")).String())
		if !strings.Contains(options, "omit") {
			required = append(required, quote(name))
		}
	}
	if len(properties) > 0 {
		keywords.Set("properties", properties.String())
	}
	if len(required) > 0 {
		keywords.Set("required", array(required))
	}
	keywords.Set("additionalProperties", "false")
}
