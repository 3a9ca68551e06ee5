package schema

import (
	"cmp"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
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
	r := reducer{budget: len(schema) + maxExpansion}
	return r.reduce(parseSchema(schema), nil)
}

// A reducer follows references until its budget, roughly in bytes read, is spent.
type reducer struct{ budget int }

// reduce returns the reduced n. The schemas in outer are being written out around it.
func (r *reducer) reduce(n *node, outer []*node) string {
	branches := []*node{n}
	parts := []*node{n}
	if r.budget > 0 {
		branches = expand(combinators, n)
		parts = expand(conjunctions, n)
	}
	chosen := n
	if i := slices.IndexFunc(branches, func(b *node) bool { return kindOf(b) != "" }); i >= 0 {
		chosen = branches[i]
	}
	if !slices.Contains(parts, chosen) {
		parts = append(parts, expand(conjunctions, chosen)...)
	}
	for _, branch := range branches {
		r.budget -= len("{},") + len(branch.get("enum").value().Raw) + len(branch.get("const").value().Raw)
	}
	kind := cmp.Or(kindOf(chosen), "string")
	fields := rawjson.Object{{Key: "type", Raw: quote(kind)}}
	if text := first(parts, "description").value(); text.Type == gjson.String {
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
		fields.Set("items", r.reduce(first(parts, "items"), outer))
	case kind == "array":
		fields.Set("items", `{"type":"string"}`)
	case kind == "object" && descend && first(parts, "properties") != nil:
		r.addProperties(&fields, parts, outer)
	}
	return fields.String()
}

func (r *reducer) addProperties(fields *rawjson.Object, parts, outer []*node) {
	var properties rawjson.Object
	has := map[string]bool{}
	for _, part := range parts {
		r.budget -= len(part.get("required").value().Raw)
		for _, property := range part.get("properties").list() {
			r.budget -= len(property.key)
			if !has[property.key] {
				has[property.key] = true
				properties = append(properties, rawjson.Member{Key: property.key, Raw: r.reduce(property, outer)})
			}
		}
	}
	fields.Set("properties", properties.String())
	// Gemini refuses a required name that is not a property.
	if required := slices.DeleteFunc(requiredBy(parts), func(name string) bool { return !has[name] }); len(required) > 0 {
		fields.Set("required", string(rawjson.Encode(required)))
	}
}

// kindOf returns the type, other than null, that n names or implies, or "".
func kindOf(n *node) string {
	for _, kind := range n.types() {
		if slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object"}, kind) {
			return kind
		}
	}
	switch example := cmp.Or(n.get("const"), n.get("enum").get("0")).value(); {
	case n.get("properties") != nil:
		return "object"
	case n.get("items") != nil:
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
func choices(branches []*node) (values []string) {
	seen := map[string]bool{}
	for _, branch := range branches {
		listed := branch.get("enum").list()
		if only := branch.get("const"); only != nil {
			listed = []*node{only}
		}
		if listed == nil && kindOf(branch) == "string" {
			return nil
		}
		for _, item := range listed {
			if raw := item.json.Raw; item.json.Type == gjson.String && !seen[raw] {
				seen[raw] = true
				values = append(values, raw)
			}
		}
	}
	return values
}

// ReduceDescription cuts text to MaxDescription.
func ReduceDescription(text string) string {
	if runes := []rune(textutil.Clip(text, (MaxDescription+1)*utf8.UTFMax)); len(runes) > MaxDescription {
		return string(runes[:MaxDescription-1]) + "…"
	}
	return text
}

// Reducible reports whether Reduce would change the repaired schema.
func Reducible(schema json.RawMessage) bool {
	repaired := Repair(schema)
	return !sameJSON(Reduce(repaired), repaired)
}
