package schema

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
)

const (
	maxSchemaDepth = 64
	maxBranches    = 256 // of one schema, counting those of its references
)

// The keywords that lead to other schemas for the same value. The conjunctions hold whichever branch is meant.
var (
	conjunctions = []string{"$ref", "allOf"}
	combinators  = []string{"$ref", "allOf", "anyOf", "oneOf"}
)

// A document is a whole schema, in which references are looked up.
type document struct{ root *rawjson.Node }

func parseDocument(schema string) document { return document{rawjson.Parse(schema)} }

// resolve follows a reference within the schema. Any other gives nil: nothing is ever fetched.
func (d document) resolve(ref string) *rawjson.Node {
	const longest = 1 << 10
	if ref == "#" {
		return d.root
	}
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local || len(pointer) > longest || strings.Count(pointer, "/") > maxSchemaDepth {
		return nil
	}
	if plain, err := url.PathUnescape(pointer); err == nil {
		pointer = plain
	}
	target := d.root
	for step := range strings.SplitSeq(pointer, "/") {
		target = target.Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	if value := target.Source(); !value.IsObject() && !value.IsBool() {
		return nil
	}
	return target
}

// expand returns the schemas and those that the keywords lead to from them, nearest first and each once.
func (d document) expand(keywords []string, schemas ...*rawjson.Node) []*rawjson.Node {
	all := slices.Clone(schemas)
	for i := 0; i < len(all); i++ {
		for _, keyword := range keywords {
			child := all[i].Get(keyword)
			next := child.Children()
			if child != nil && keyword == "$ref" {
				next = []*rawjson.Node{d.resolve(child.Source().Str)}
			}
			for _, branch := range next {
				if len(all) >= maxBranches {
					return all
				}
				if branch != nil && !slices.Contains(all, branch) {
					all = append(all, branch)
				}
			}
		}
	}
	return all
}

// declaredTypes returns what the "type" keyword names.
func declaredTypes(n *rawjson.Node) (names []string) {
	const jsonTypes = 7
	kind := n.Get("type")
	if name := kind.Source().Str; name != "" {
		return []string{name}
	}
	list := kind.Children()
	for _, item := range list[:min(len(list), jsonTypes)] {
		names = append(names, item.Source().Str)
	}
	return names
}

// valuesAt returns the values that the schemas have at the path of keys.
func valuesAt(schemas []*rawjson.Node, keys ...string) (values []*rawjson.Node) {
	for _, schema := range schemas {
		if value := schema.Get(keys...); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// firstAt returns the value at key in the first schema that has one.
func firstAt(schemas []*rawjson.Node, key string) *rawjson.Node {
	return cmp.Or(valuesAt(schemas, key)...)
}

// requiredBy returns the names that any of the schemas requires, each once.
func requiredBy(schemas []*rawjson.Node) (names []string) {
	seen := map[string]bool{}
	for _, schema := range schemas {
		for _, item := range schema.Get("required").Children() {
			name := item.Text
			if item.Kind == rawjson.String && !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}
