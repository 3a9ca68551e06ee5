package schema

import (
	"slices"

	"agentchat/internal/base/rawjson"
)

var allTypes = []string{"string", "number", "integer", "boolean", "array", "object", "null"}

// A shape is one way to fit a schema: the schemas that must all hold, with each choice made.
type shape []*rawjson.Node

// shapes returns the ways to fit all of schemas. With no schemas, that is one shape that takes anything.
func (d document) shapes(schemas []*rawjson.Node) (all []shape) {
	steps := 0
	var choose func(parts shape, made []*rawjson.Node)
	choose = func(parts shape, made []*rawjson.Node) {
		steps++
		if steps > 4*maxBranches {
			return
		}
		parts = d.expand(conjunctions, parts...)
		for _, choice := range slices.Concat(valuesAt(parts, "anyOf"), valuesAt(parts, "oneOf")) {
			if slices.Contains(made, choice) {
				continue
			}
			for _, branch := range choice.Children() {
				choose(append(slices.Clone(parts), branch), append(slices.Clone(made), choice))
			}
			return
		}
		all = append(all, parts)
	}
	choose(schemas, nil)
	return all
}

// takes reports whether some values of the type kind fit. A number is one that is not whole.
func (s shape) takes(kind string) bool {
	for _, part := range s {
		declared := declaredTypes(part)
		named := slices.Contains(declared, kind) || kind == "integer" && slices.Contains(declared, "number") ||
			kind == "null" && part.Get("nullable").Source().Bool()
		if part.Source().Raw == "false" || declared != nil && !named {
			return false
		}
	}
	values, limited := s.values(kind)
	return !limited || len(values) > 0
}

// values returns the values of the type kind that the shape lists, and whether it takes only listed ones.
func (s shape) values(kind string) (values []string, limited bool) {
	for _, part := range s {
		listed := slices.Concat(part.Get("enum").Children(), valuesAt(shape{part}, "const"))
		if listed == nil {
			continue
		}
		var own []string
		for _, item := range listed {
			value := item.Source()
			if rawjson.TypeOf(value) == kind {
				own = append(own, string(rawjson.Encode(rawjson.Decode([]byte(value.Raw))))) // one spelling
			}
		}
		if limited {
			own = without(own, without(own, values))
		}
		values = own
		limited = true
	}
	return values, limited
}

// taking returns the shapes that take the type kind.
func taking(shapes []shape, kind string) []shape {
	return slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool { return !s.takes(kind) })
}

func typesOf(shapes []shape) []string {
	return slices.DeleteFunc(slices.Clone(allTypes), func(kind string) bool { return len(taking(shapes, kind)) == 0 })
}

// valuesOf is values for a choice of shapes.
func valuesOf(shapes []shape, kind string) (all []string, limited bool) {
	for _, s := range shapes {
		values, limited := s.values(kind)
		if !limited {
			return nil, false
		}
		all = append(all, values...)
	}
	return all, true
}

// without returns the items of list that others lacks.
func without(list, others []string) []string {
	has := make(map[string]bool, len(others))
	for _, item := range others {
		has[item] = true
	}
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return has[item] })
}
