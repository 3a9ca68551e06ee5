package coach

import (
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/tools"
)

// argumentsOf returns the schema of tool's arguments in the next reply.
func (p *progress) argumentsOf(tool *tools.Tool) string {
	whole := rawjson.Members(gjson.Parse(schema.Reduce(schema.Repair(tool.Schema))))
	if !whole.Get("properties").Exists() {
		return whole.String()
	}
	var properties rawjson.Object
	for _, property := range rawjson.Members(whole.Get("properties")) {
		switch {
		case !isRequired(whole, property.Key) && p.withholds(tool, property):
			continue
		case tool.Destructive && isRequired(whole, pathArgument):
			property.Raw = withOneItem(property.Raw)
		default:
			property.Raw = withFilledItems(property.Raw)
		}
		properties = append(properties, property)
	}
	whole.Set("properties", properties.String())
	return whole.String()
}

func isRequired(object rawjson.Object, name string) bool {
	return slices.ContainsFunc(object.Get("required").Array(), func(key gjson.Result) bool { return key.Str == name })
}

// withholds reports whether an optional argument is left out. A small model fills in limits, filters and switches at
// random, so the first call of a read, or of a write to a file, has none but its path. Any other has no switch.
func (p *progress) withholds(tool *tools.Tool, property rawjson.Member) bool {
	if tool.Internal || p.hasCalled(tool) || property.Key == pathArgument {
		return false
	}
	return tool.ReadOnly || hasPath(tool) || gjson.Get(property.Raw, "type").Str == "boolean"
}

// withFilledItems makes each item of a list of objects fill its required lists.
// A small model would save a record and leave out its contents.
func withFilledItems(list string) string {
	fields := rawjson.Members(gjson.Parse(list))
	item := rawjson.Members(fields.Get("items"))
	properties := rawjson.Members(item.Get("properties"))
	if len(properties) == 0 {
		return list
	}
	for i, property := range properties {
		inner := rawjson.Members(gjson.Parse(property.Raw))
		if inner.Get("type").Str == "array" && isRequired(item, property.Key) {
			inner.Set("minItems", "1")
			properties[i].Raw = inner.String()
		}
	}
	item.Set("properties", properties.String())
	fields.Set("items", item.String())
	return fields.String()
}

// withOneItem holds a list of edits to one. A small model adds made-up ones, which fail the right one too.
func withOneItem(list string) string {
	fields := rawjson.Members(gjson.Parse(list))
	if fields.Get("type").Str == "array" {
		fields.Set("maxItems", "1")
	}
	return fields.String()
}
