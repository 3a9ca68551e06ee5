package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// A Field is one property of a schema, at any depth, for a person to read.
type Field struct {
	Path        string // such as filter.tags[].name
	Type        string
	Required    bool
	Description string
	Rules       []string // its other keywords, such as "minimum: 1"
}

// Fields lists a schema's properties, each followed by those inside it. A recursive part is listed once.
func Fields(schema json.RawMessage) []Field {
	const maxFields = 1000
	d := parseDocument(string(schema))
	var fields []Field
	var list func(path string, branches, outer []*rawjson.Node)
	list = func(path string, branches, outer []*rawjson.Node) {
		branches = slices.DeleteFunc(branches, func(n *rawjson.Node) bool { return slices.Contains(outer, n) })
		if len(branches) == 0 || len(path) > maxFields {
			return
		}
		outer = slices.Concat(outer, branches)
		required := requiredBy(branches)
		for _, property := range d.properties(branches) {
			if len(fields) == maxFields {
				return
			}
			field := d.field(property)
			field.Path = join(path, property.Key)
			field.Required = slices.Contains(required, property.Key)
			fields = append(fields, field)
			list(field.Path, d.expand(combinators, property), outer)
		}
		list(path+"[]", d.expand(combinators, valuesAt(branches, "items")...), outer)
	}
	list("", d.expand(combinators, d.root), nil)
	return fields
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func (d document) field(property *rawjson.Node) Field {
	branches := d.expand(combinators, property)
	writer := &signatureWriter{document: d, room: maxSignatureMembers}
	field := Field{
		Type:        writer.typeName(property, maxSignatureDepth),
		Description: firstAt(branches, "description").Source().Str,
	}
	if len(d.properties(branches)) > 0 { // they have rows of their own
		field.Type = writer.typeName(property, maxSignatureDepth+1)
	}
	if slices.Contains(allowedTypes(branches), "null") {
		field.Type += "|null"
	}
	shown := []string{"type", "description", "title", "properties", "required", "items", "const", "$defs"}
	for _, branch := range branches {
		for _, keyword := range branch.Children() {
			isInType := keyword.Key == "enum" && len(keyword.Children()) <= maxSignatureChoices
			if !isInType && !slices.Contains(shown, keyword.Key) && !slices.Contains(combinators, keyword.Key) {
				field.Rules = append(field.Rules, keyword.Key+": "+string(keyword.JSON()))
			}
		}
	}
	return field
}

// FromText returns text as a value of the type that the schema wants for the argument key.
// Where a string will do, or the schema does not say, it is a string.
func FromText(schema json.RawMessage, key, text string) (json.RawMessage, error) {
	d := parseDocument(string(schema))
	top := d.expand(combinators, d.root)
	declared := valuesAt(top, "properties", key)
	if declared == nil {
		declared = valuesAt(top, "additionalProperties")
	}
	branches := d.expand(combinators, declared...)
	if value, ok := fromText(branches, text); ok {
		return value, nil
	}
	kinds := allowedTypes(branches)
	if slices.Contains(kinds, "array") && isOneItem(gjson.Parse(quote(text))) {
		if item, ok := fromText(d.expand(combinators, valuesAt(branches, "items")...), text); ok {
			return json.RawMessage("[" + string(item) + "]"), nil
		}
	}
	wanted := strings.Join(slices.Compact(kinds), " or ")
	return nil, fmt.Errorf("%s must be of the type %s, and %q is not", key, wanted, textutil.Brief(text, 40))
}

func fromText(branches []*rawjson.Node, text string) (json.RawMessage, bool) {
	kinds := allowedTypes(branches)
	asText := rawjson.Encode(text)
	takesText := kinds == nil || slices.Contains(kinds, "string")
	listed := choices(branches)
	if takesText && (listed == nil || slices.Contains(listed, string(asText))) {
		return asText, true
	}
	others := slices.DeleteFunc(kinds, func(kind string) bool { return kind == "string" })
	if value, ok := convert(gjson.ParseBytes(asText), others); ok && value.Raw != "["+string(asText)+"]" {
		return rawjson.Compact(value.Raw), true
	}
	return asText, takesText
}
