package schema

import (
	"slices"

	"agentchat/internal/base/rawjson"
)

// Inline rewrites a repaired schema for an endpoint, such as Ollama, that silently drops $ref, allOf, oneOf and const.
// References are written out, oneOf becomes anyOf, and const gets an enum. The limits are those of Reduce.
func Inline(schema string) string {
	r := reducer{doc: parseDocument(schema), budget: len(schema) + maxExpansion}
	return r.inline(r.doc.root, nil)
}

// inline returns n written out. The schemas in outer are being written out around it.
func (r *reducer) inline(n *rawjson.Node, outer []*rawjson.Node) string {
	if n.Kind != rawjson.Map {
		r.budget -= len(n.Source().Raw)
		return n.Source().Raw
	}
	if r.budget <= 0 {
		return "{}"
	}
	parts := r.doc.expand(conjunctions, n)
	if len(outer) >= maxReducedDepth || slices.Contains(outer, n) {
		return r.reduce(n, append(slices.Clone(outer), parts...))
	}
	outer = append(outer, n)
	var fields rawjson.Object
	has := map[string]bool{}
	for _, part := range parts {
		r.budget -= len("{},")
		for _, child := range part.Children() {
			r.budget -= len(child.Key)
			key := child.Key
			if key == "oneOf" {
				key = "anyOf"
			}
			if has[key] || slices.Contains([]string{"$ref", "allOf", "$defs", "definitions"}, key) {
				continue
			}
			has[key] = true
			fields = append(fields, rawjson.Member{Key: key, Raw: r.inlineKeyword(child, parts, outer)})
		}
	}
	if has["const"] && !has["enum"] {
		fields.Set("enum", "["+fields.Get("const").Raw+"]")
	}
	return fields.String()
}

// inlineKeyword returns the value of one keyword of the schema that is made of parts.
func (r *reducer) inlineKeyword(keyword *rawjson.Node, parts, outer []*rawjson.Node) string {
	switch keyword.Key {
	case "properties", "patternProperties", "dependentSchemas":
		var properties rawjson.Object
		has := map[string]bool{}
		for _, listed := range valuesAt(parts, keyword.Key) {
			for _, property := range listed.Children() {
				r.budget -= len(property.Key)
				if !has[property.Key] {
					has[property.Key] = true
					properties = append(properties, rawjson.Member{Key: property.Key, Raw: r.inline(property, outer)})
				}
			}
		}
		return properties.String()
	case "required":
		required := string(rawjson.Encode(append([]string{}, requiredBy(parts)...)))
		r.budget -= len(required)
		return required
	case "anyOf", "oneOf", "prefixItems", "items", "additionalItems", "unevaluatedItems", "contains",
		"additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else":
		if keyword.Kind != rawjson.List {
			return r.inline(keyword, outer)
		}
		var branches []string
		for _, branch := range keyword.Children() {
			branches = append(branches, r.inline(branch, outer))
		}
		return array(branches)
	}
	r.budget -= len(keyword.Source().Raw)
	return keyword.Source().Raw
}
