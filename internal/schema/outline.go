package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"agentchat/internal/rawjson"
)

// The most bytes that Outline lets a parameter take. A call can do without an optional one.
const (
	maxRequiredBytes = 400
	maxOptionalBytes = 80
)

// Outline is Compact, but a parameter with a long list of choices or a large nested shape keeps only its type.
func Outline(schema json.RawMessage) json.RawMessage {
	compact := Compact(schema)
	doc := parseDocument(string(compact))
	properties := doc.root.Get("properties")
	if !properties.Source().IsObject() {
		return compact
	}
	required := requiredBy(doc.expand(conjunctions, doc.root))
	var parameters rawjson.Object
	changed := false
	for _, parameter := range properties.Children() {
		raw := parameter.Source().Raw
		size := len(raw)
		if strings.Contains(raw, `"$ref"`) {
			size = len(compact) // it may lead anywhere
		}
		if size > maxRequiredBytes || size > maxOptionalBytes && !slices.Contains(required, parameter.Key) {
			raw = doc.typeAlone(parameter, true)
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

// typeAlone returns a schema with the type of the first branch that has one, and perhaps that of its items.
func (d document) typeAlone(schema *rawjson.Node, withItems bool) string {
	for _, branch := range d.expand(combinators, schema) {
		kind := typeOf(branch)
		switch {
		case kind == "array" && withItems:
			return `{"type":"array","items":` + d.typeAlone(branch.Get("items"), false) + "}"
		case kind != "" && kind != "null":
			return `{"type":` + quote(kind) + "}"
		}
	}
	return "{}"
}
