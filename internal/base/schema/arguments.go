package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// RepairArguments mends a model's slips in args, an object, as far as the schema leaves no doubt about what was meant.
// It returns the arguments, and a phrase for each repair. With no repair, they are args itself.
func RepairArguments(args, schema json.RawMessage) (json.RawMessage, []string) {
	r := &argumentRepair{document: parseDocument(string(schema))}
	repaired := r.value("", gjson.ParseBytes(args), []*rawjson.Node{r.document.root}, 0)
	if r.repairs == nil || !rawjson.IsObject(repaired) { // unquoting can nest it too deeply
		return args, nil
	}
	return rawjson.Compact(repaired), r.repairs
}

// Properties returns the names of the arguments that a schema declares.
func Properties(schema json.RawMessage) (names []string) {
	d := parseDocument(string(schema))
	for _, property := range d.properties(d.expand(combinators, d.root)) {
		names = append(names, property.Key)
	}
	return names
}

// properties returns the first declaration of each property in the branches.
func (d document) properties(branches []*rawjson.Node) (all []*rawjson.Node) {
	seen := map[string]bool{}
	for _, declared := range valuesAt(branches, "properties") {
		for _, property := range declared.Children() {
			if !seen[property.Key] {
				seen[property.Key] = true
				all = append(all, property)
			}
		}
	}
	return all
}

// allowedTypes returns the types that any of the branches names or implies. With none, any value will do.
func allowedTypes(branches []*rawjson.Node) (kinds []string) {
	for _, branch := range branches {
		declared := declaredTypes(branch)
		listed := slices.Concat(branch.Get("enum").Children(), valuesAt([]*rawjson.Node{branch}, "const"))
		switch {
		case declared != nil:
			kinds = append(kinds, declared...)
		case listed != nil:
			for _, value := range listed {
				kinds = append(kinds, rawjson.TypeOf(value.Source()))
			}
		case typeOf(branch) != "":
			kinds = append(kinds, typeOf(branch))
		case !slices.ContainsFunc(combinators, func(keyword string) bool { return branch.Get(keyword) != nil }):
			if len(branch.Children()) == 0 {
				return nil // a branch that takes anything
			}
		}
		if branch.Get("nullable").Source().Bool() { // as OpenAPI writes it
			kinds = append(kinds, "null")
		}
	}
	return kinds
}

// fits reports whether value has one of the types.
func fits(value gjson.Result, kinds []string) bool {
	if value.Type == gjson.Number {
		isWhole := value.Num == math.Trunc(value.Num)
		return slices.Contains(kinds, "number") || isWhole && slices.Contains(kinds, "integer")
	}
	return slices.Contains(kinds, rawjson.TypeOf(value))
}

type argumentRepair struct {
	document document
	repairs  []string
}

// value returns the repaired JSON of the value at path, which the schemas describe.
func (r *argumentRepair) value(path string, value gjson.Result, schemas []*rawjson.Node, depth int) string {
	if schemas == nil || depth > maxSchemaDepth {
		return value.Raw
	}
	branches := r.document.expand(combinators, schemas...)
	kinds := allowedTypes(branches)
	if depth > 0 && kinds != nil && !fits(value, kinds) {
		if converted, ok := convert(value, kinds); ok {
			repair := fmt.Sprintf("%s from %s to %s", path, rawjson.TypeOf(value), rawjson.TypeOf(converted))
			r.repairs = append(r.repairs, repair)
			value = converted
		}
	}
	switch {
	case value.IsObject():
		return r.object(path, value, branches, depth)
	case value.IsArray():
		var items []string
		itemSchemas := valuesAt(branches, "items")
		if firstAt(branches, "prefixItems") != nil { // "items" is then not about the first ones
			itemSchemas = nil
		}
		for i, item := range value.Array() {
			items = append(items, r.value(path+"."+strconv.Itoa(i), item, itemSchemas, depth+1))
		}
		return array(items)
	}
	return value.Raw
}

func (r *argumentRepair) object(path string, value gjson.Result, branches []*rawjson.Node, depth int) string {
	var members rawjson.Object
	for _, m := range rawjson.Members(value) {
		inner := strings.TrimPrefix(path+"."+m.Key, ".")
		schemas := valuesAt(branches, "properties", m.Key)
		if m.Raw == "null" && r.rejectsNull(schemas) && !slices.Contains(requiredBy(branches), m.Key) {
			r.repairs = append(r.repairs, "left out "+inner+", which was null")
			continue
		}
		m.Raw = r.value(inner, gjson.Parse(m.Raw), schemas, depth+1)
		members = append(members, m)
	}
	return members.String()
}

func (r *argumentRepair) rejectsNull(schemas []*rawjson.Node) bool {
	kinds := allowedTypes(r.document.expand(combinators, schemas...))
	return kinds != nil && !slices.Contains(kinds, "null")
}

// convert returns the value of one of the types that a value of another type stands for.
func convert(value gjson.Result, kinds []string) (gjson.Result, bool) {
	text := strings.TrimSpace(value.Str)
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		text = lower
	}
	unquoted := gjson.Parse(text)
	isQuoted := value.Type == gjson.String && json.Valid([]byte(text))
	isScalar := value.Type == gjson.Number || value.IsBool()
	switch {
	case isQuoted && fits(unquoted, kinds):
		return unquoted, true
	case isScalar && slices.Contains(kinds, "string"):
		return gjson.Parse(string(rawjson.Encode(value.Raw))), true
	case slices.Contains(kinds, "array") && isOneItem(value):
		return gjson.Parse("[" + value.Raw + "]"), true
	}
	return value, false
}

// isOneItem reports whether value can only be meant as a list of one. "a, b" may be two.
func isOneItem(value gjson.Result) bool {
	if value.Type == gjson.String {
		return strings.TrimSpace(value.Str) != "" && !strings.ContainsAny(value.Str, ",[{\n，")
	}
	return value.Type != gjson.Null
}
