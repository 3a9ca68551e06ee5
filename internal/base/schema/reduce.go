package schema

import (
	"cmp"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// MaxDescription is the longest description, in characters, that every provider takes.
const MaxDescription = 1024

const (
	maxReducedDepth = 12
	// maxExpansion is about how many bytes a schema may grow by when its references are written out.
	maxExpansion = 256 << 10
)

// Reduce leaves only the keywords that every provider knows, for one that refused a repaired schema.
// References are written out, and a choice becomes its first branch that is not null.
func Reduce(schema string) string {
	r := reducer{doc: parseDocument(schema), budget: len(schema) + maxExpansion}
	return r.reduce(r.doc.root, nil)
}

// A reducer follows references until its budget, roughly in bytes read, is spent.
type reducer struct {
	doc    document
	budget int
}

// reduce returns the reduced n. The schemas in outer are being written out around it.
func (r *reducer) reduce(n *rawjson.Node, outer []*rawjson.Node) string {
	branches := []*rawjson.Node{n}
	parts := []*rawjson.Node{n}
	if r.budget > 0 {
		branches = r.doc.expand(combinators, n)
		parts = r.doc.expand(conjunctions, n)
	}
	chosen := n
	if i := slices.IndexFunc(branches, func(b *rawjson.Node) bool { return typeOf(b) != "" }); i >= 0 {
		chosen = branches[i]
	}
	if !slices.Contains(parts, chosen) {
		parts = append(parts, r.doc.expand(conjunctions, chosen)...)
	}
	for _, branch := range branches {
		r.budget -= len("{},") + len(branch.Get("enum").Source().Raw) + len(branch.Get("const").Source().Raw)
	}
	kind := cmp.Or(typeOf(chosen), "string")
	fields := rawjson.Object{{Key: "type", Raw: quote(kind)}}
	if text := firstAt(parts, "description").Source(); text.Type == gjson.String {
		fields.Set("description", quote(ReduceDescription(text.Str)))
	}
	r.budget -= len(fields.String())
	descend := r.budget > 0 && len(outer) < maxReducedDepth && !slices.Contains(outer, chosen)
	outer = append(outer, chosen)
	switch {
	case kind == "string":
		if values := choices(branches); values != nil {
			fields.Set("enum", array(values))
		}
	case kind == "array" && descend:
		fields.Set("items", r.reduce(firstAt(parts, "items"), outer))
	case kind == "array":
		fields.Set("items", `{"type":"string"}`)
	case kind == "object" && descend && firstAt(parts, "properties") != nil:
		r.addProperties(&fields, parts, outer)
	}
	return fields.String()
}

func (r *reducer) addProperties(fields *rawjson.Object, parts, outer []*rawjson.Node) {
	var properties rawjson.Object
	has := map[string]bool{}
	for _, part := range parts {
		r.budget -= len(part.Get("required").Source().Raw)
		for _, property := range part.Get("properties").Children() {
			r.budget -= len(property.Key)
			if !has[property.Key] {
				has[property.Key] = true
				properties = append(properties, rawjson.Member{Key: property.Key, Raw: r.reduce(property, outer)})
			}
		}
	}
	fields.Set("properties", properties.String())
	// Gemini refuses a required name that is not a property.
	required := slices.DeleteFunc(requiredBy(parts), func(name string) bool { return !has[name] })
	if len(required) > 0 {
		fields.Set("required", string(rawjson.Encode(required)))
	}
}

// typeOf returns the type, other than null, that n names or implies, or "".
func typeOf(n *rawjson.Node) string {
	for _, kind := range declaredTypes(n) {
		if slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object"}, kind) {
			return kind
		}
	}
	example := cmp.Or(n.Get("const"), n.Get("enum", "0")).Source()
	switch {
	case n.Get("properties") != nil:
		return "object"
	case n.Get("items") != nil:
		return "array"
	case example.Type == gjson.String:
		return "string"
	case example.Type == gjson.Number:
		return "number"
	case example.IsBool():
		return "boolean"
	}
	return ""
}

// choices returns the strings that the branches list, or nil if one of them takes any string.
func choices(branches []*rawjson.Node) (values []string) {
	seen := map[string]bool{}
	for _, branch := range branches {
		listed := branch.Get("enum").Children()
		if only := branch.Get("const"); only != nil {
			listed = []*rawjson.Node{only}
		}
		if listed == nil && typeOf(branch) == "string" {
			return nil
		}
		for _, item := range listed {
			raw := item.Source().Raw
			if item.Kind == rawjson.String && !seen[raw] {
				seen[raw] = true
				values = append(values, raw)
			}
		}
	}
	return values
}

// ReduceDescription cuts text to MaxDescription.
func ReduceDescription(text string) string {
	runes := []rune(textutil.Clip(text, (MaxDescription+1)*utf8.UTFMax))
	if len(runes) > MaxDescription {
		return string(runes[:MaxDescription-1]) + "…"
	}
	return text
}

// Reducible reports whether Reduce would change the repaired schema.
func Reducible(schema json.RawMessage) bool {
	repaired := Repair(schema)
	return !sameJSON(Reduce(repaired), repaired)
}
