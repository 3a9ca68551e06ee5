package schema

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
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

// A node is a value in a schema. It is parsed once, when first entered, so following a reference costs
// the same however large the schema is. A nil node is a missing value, and has no children.
type node struct {
	json     gjson.Result
	root     *node
	key      string
	children []*node
	byKey    map[string]*node
}

func parseSchema(schema string) *node {
	root := &node{json: gjson.Parse(schema)}
	root.root = root
	return root
}

func (n *node) value() gjson.Result {
	if n == nil {
		return gjson.Result{}
	}
	return n.json
}

// list returns the members of an object or the items of an array.
func (n *node) list() []*node {
	if n.value().Type != gjson.JSON {
		return nil
	}
	if n.byKey == nil {
		n.byKey = map[string]*node{}
		n.json.ForEach(func(key, value gjson.Result) bool {
			child := &node{json: value, root: n.root, key: key.Str}
			if key.Type != gjson.String {
				child.key = strconv.Itoa(len(n.children))
			}
			n.children = append(n.children, child)
			n.byKey[child.key] = child
			return true
		})
	}
	return n.children
}

func (n *node) get(key string) *node {
	if n.list() == nil {
		return nil
	}
	return n.byKey[key]
}

// resolve follows a reference within the schema. Any other gives nil: nothing is ever fetched.
func (n *node) resolve(ref string) *node {
	const longest = 1 << 10
	if ref == "#" {
		return n.root
	}
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local || len(pointer) > longest || strings.Count(pointer, "/") > maxSchemaDepth {
		return nil
	}
	if plain, err := url.PathUnescape(pointer); err == nil {
		pointer = plain
	}
	target := n.root
	for step := range strings.SplitSeq(pointer, "/") {
		target = target.get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	if value := target.value(); !value.IsObject() && !value.IsBool() {
		return nil
	}
	return target
}

// expand returns the schemas and those that the keywords lead to from them, nearest first and each once.
func expand(keywords []string, schemas ...*node) []*node {
	all := slices.Clone(schemas)
	for i := 0; i < len(all); i++ {
		for _, keyword := range keywords {
			child := all[i].get(keyword)
			next := child.list()
			if child != nil && keyword == "$ref" {
				next = []*node{child.resolve(child.json.Str)}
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

// types returns what the "type" keyword names.
func (n *node) types() (names []string) {
	const jsonTypes = 7
	kind := n.get("type")
	if name := kind.value().Str; name != "" {
		return []string{name}
	}
	list := kind.list()
	for _, item := range list[:min(len(list), jsonTypes)] {
		names = append(names, item.json.Str)
	}
	return names
}

// each returns the values that the schemas have at the path of keys.
func each(schemas []*node, keys ...string) (values []*node) {
	for _, value := range schemas {
		for _, key := range keys {
			value = value.get(key)
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values
}

// first returns the value at key in the first schema that has one.
func first(schemas []*node, key string) *node { return cmp.Or(each(schemas, key)...) }

// requiredBy returns the names that any of the schemas requires, each once.
func requiredBy(schemas []*node) (names []string) {
	seen := map[string]bool{}
	for _, schema := range schemas {
		for _, item := range schema.get("required").list() {
			if name := item.json.Str; item.json.Type == gjson.String && !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}
