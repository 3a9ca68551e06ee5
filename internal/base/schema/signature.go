package schema

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
)

// The limits of a signature. What lies past them is shown as a plain type.
const (
	maxSignatureDepth   = 3
	maxSignatureChoices = 12
	maxSignatureMembers = 400
)

// Signature writes a tool's arguments as a function's: weather(city: string, days?: integer).
func Signature(name string, schema json.RawMessage) string {
	w := &signatureWriter{document: parseDocument(string(schema)), room: maxSignatureMembers}
	return name + "(" + w.members(w.document.root, 0) + ")"
}

type signatureWriter struct {
	document document
	room     int // how many more nested members may be written
}

func (w *signatureWriter) members(schema *rawjson.Node, depth int) string {
	required := requiredBy(w.document.expand(conjunctions, schema))
	var members []string
	for _, property := range w.document.properties(w.document.expand(combinators, schema)) {
		w.room--
		mark := "?"
		if slices.Contains(required, property.Key) {
			mark = ""
		}
		members = append(members, property.Key+mark+": "+w.typeName(property, depth+1))
	}
	return strings.Join(members, ", ")
}

// typeName leaves null out of a choice, since leaving the argument out says the same.
func (w *signatureWriter) typeName(schema *rawjson.Node, depth int) string {
	if schema == nil {
		return "any"
	}
	var names []string
	for _, branch := range w.document.expand(combinators, schema) {
		for _, name := range w.branchNames(branch, depth) {
			if name != "null" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if len(names) > maxSignatureChoices {
		names = append(names[:maxSignatureChoices], "…")
	}
	return cmp.Or(strings.Join(names, "|"), "any")
}

func (w *signatureWriter) branchNames(branch *rawjson.Node, depth int) (names []string) {
	if only := branch.Get("const"); only != nil {
		return []string{only.Source().Raw}
	}
	for _, value := range branch.Get("enum").Children() {
		names = append(names, value.Source().Raw)
	}
	if names != nil {
		return names
	}
	kinds := declaredTypes(branch)
	if kinds == nil && typeOf(branch) != "" {
		kinds = []string{typeOf(branch)}
	}
	descend := depth <= maxSignatureDepth && w.room > 0
	for _, kind := range kinds {
		switch {
		case kind == "array" && descend:
			item := w.typeName(branch.Get("items"), depth+1)
			if strings.Contains(item, "|") && !strings.HasPrefix(item, "{") {
				item = "(" + item + ")"
			}
			names = append(names, item+"[]")
		case kind == "object" && descend && len(branch.Get("properties").Children()) > 0:
			names = append(names, "{"+w.members(branch, depth)+"}")
		default:
			names = append(names, kind)
		}
	}
	return names
}
