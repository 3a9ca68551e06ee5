package schema

import (
	"bytes"
	"encoding/json"
	"slices"

	"agentchat/internal/base/rawjson"
)

// The most bytes that Outline lets a parameter take, with the definitions that it refers to.
// A call can do without an optional one.
const (
	maxRequiredBytes = 400
	maxOptionalBytes = 80
)

// Outline is Compact, but a parameter that is still large, as with a long list of choices, keeps only its type.
func Outline(schema json.RawMessage) json.RawMessage {
	compact := Compact(schema)
	doc := parseDocument(string(compact))
	properties := doc.root.Get("properties")
	sharesParts := bytes.Contains(compact, []byte(`"#/properties/`)) // one parameter refers into another
	if !properties.Source().IsObject() || sharesParts {
		return compact
	}
	required := requiredBy(doc.expand(conjunctions, doc.root))
	var parameters rawjson.Object
	changed := false
	for _, parameter := range properties.Children() {
		room := maxOptionalBytes
		if slices.Contains(required, parameter.Key) {
			room = maxRequiredBytes
		}
		raw := parameter.Source().Raw
		if !doc.fits(parameter, room) {
			raw = doc.typesAlone(parameter, true)
			changed = true
		}
		parameters = append(parameters, rawjson.Member{Key: parameter.Key, Raw: raw})
	}
	if !changed {
		return compact
	}
	top := rawjson.Members(doc.root.Source())
	top.Set("properties", parameters.String())
	return Trim(json.RawMessage(top.String()))
}

// fits reports whether schema and all that it refers to take at most room bytes.
func (d document) fits(schema *rawjson.Node, room int) bool {
	reached := []*rawjson.Node{schema}
	for i := 0; i < len(reached); i++ {
		raw := reached[i].Source().Raw
		room -= len(raw)
		if room < 0 {
			return false
		}
		rawjson.MapText(raw, func(text string) string {
			target := d.resolve(text)
			if target != nil && !slices.Contains(reached, target) {
				reached = append(reached, target)
			}
			return text
		})
	}
	return true
}

// typesAlone returns a schema that has only the types of schema's branches, and perhaps those of a list's items.
func (d document) typesAlone(schema *rawjson.Node, withItems bool) string {
	var choices []string
	for _, branch := range d.expand(combinators, schema) {
		for _, kind := range append(declaredTypes(branch), typeOf(branch)) {
			choice := `{"type":` + quote(kind) + "}"
			if kind == "array" && withItems {
				choice = `{"type":"array","items":` + d.typesAlone(branch.Get("items"), false) + "}"
			}
			if kind != "" && kind != "null" && !slices.Contains(choices, choice) {
				choices = append(choices, choice)
			}
		}
	}
	switch len(choices) {
	case 0:
		return "{}"
	case 1:
		return choices[0]
	}
	return `{"anyOf":` + array(choices) + "}"
}
