package inspect

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/store"
)

// LoadListing reads what `mcp list --json` printed, and returns the servers that were running.
func LoadListing(path string) ([]agent.ServerInfo, error) {
	const hint = "save one with `agentchat mcp list --json > FILE`"
	text, err := store.ReadText(path)
	if err != nil {
		return nil, fault.Usage(err, hint)
	}
	var listing struct {
		Servers []agent.ServerInfo `json:"servers"`
	}
	err = json.Unmarshal(text, &listing)
	if _, wrongShape := errors.AsType[*json.UnmarshalTypeError](err); wrongShape {
		err = errors.New("its JSON has another form")
	}
	for _, server := range listing.Servers {
		if err == nil && server.Failed() { // all that it has now would count as added
			err := fmt.Errorf("%s was saved when the server %s did not start", path, server.Name)
			return nil, fault.Usage(err, hint)
		}
	}
	servers := slices.DeleteFunc(listing.Servers, func(server agent.ServerInfo) bool {
		return server.Definitions == nil || server.Disabled()
	})
	if err == nil && len(servers) == 0 {
		err = errors.New("it holds no running server")
	}
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("%s is not a saved listing: %w", path, err), hint)
	}
	return servers, nil
}

// A Comparison is how one server differs from a saved listing.
type Comparison struct {
	Name    string
	Changes []schema.Change // those that break callers first
}

// Compare returns the current servers that differ from saved. They are paired by name, unless each side has just one.
func Compare(saved, current []agent.ServerInfo) (all []Comparison) {
	live := slices.DeleteFunc(slices.Clone(current), func(server agent.ServerInfo) bool { return !server.InUse })
	failed := slices.DeleteFunc(slices.Clone(current), func(server agent.ServerInfo) bool { return !server.Failed() })
	hasFailed := func(name string) bool {
		return slices.ContainsFunc(failed, func(server agent.ServerInfo) bool { return server.Name == name })
	}
	if len(saved) == 1 && len(live) == 1 && !hasFailed(saved[0].Name) {
		live[0].Name = saved[0].Name
	}
	name := func(server agent.ServerInfo) string { return server.Name }
	pair(saved, live, name, func(name string, old, now *agent.ServerInfo) {
		var c changeList
		switch {
		case now == nil && hasFailed(name):
			c.add("the server", "it did not start", true)
		case c.isInBoth("the server", old != nil, now != nil, true):
			c.compareServers(old, now)
		}
		if len(c) > 0 {
			all = append(all, Comparison{name, c.breakingFirst()})
		}
	})
	return all
}

// pair calls visit once for each key, with nil for the side that lacks it.
func pair[T any](old, now []T, key func(T) string, visit func(key string, old, now *T)) {
	var keys []string
	sides := [2]map[string]*T{{}, {}}
	for side, items := range [][]T{old, now} {
		for i, item := range items {
			name := key(item)
			if sides[0][name] == nil && sides[1][name] == nil {
				keys = append(keys, name)
			}
			sides[side][name] = &items[i]
		}
	}
	for _, name := range keys {
		visit(name, sides[0][name], sides[1][name])
	}
}

type changeList []schema.Change

func (c *changeList) add(place, text string, breaks bool) {
	*c = append(*c, schema.Change{Place: place, Text: text, Breaks: breaks})
}

func (c *changeList) breakingFirst() []schema.Change {
	breaking := slices.DeleteFunc(slices.Clone(*c), func(change schema.Change) bool { return !change.Breaks })
	harmless := slices.DeleteFunc(slices.Clone(*c), func(change schema.Change) bool { return change.Breaks })
	return append(breaking, harmless...)
}

// isInBoth notes an addition or a removal, and reports whether there was neither.
func (c *changeList) isInBoth(place string, was, is, removalBreaks bool) bool {
	if !was {
		c.add(place, "added", false)
	} else if !is {
		c.add(place, "removed", removalBreaks)
	}
	return was && is
}

func (c *changeList) compareServers(old, now *agent.ServerInfo) {
	if old.Instructions != nil && now.Instructions != nil && *old.Instructions != *now.Instructions {
		c.add("the server", "its instructions changed", false)
	}
	toolName := func(definition json.RawMessage) string { return gjson.GetBytes(definition, "name").Str }
	pair(old.Definitions, now.Definitions, toolName, func(name string, old, now *json.RawMessage) {
		if c.isInBoth("tool "+name, old != nil, now != nil, true) {
			c.compareTools("tool "+name, gjson.ParseBytes(*old), gjson.ParseBytes(*now))
		}
	})
	promptName := func(prompt agent.PromptDefinition) string { return prompt.Name }
	pair(old.Prompts, now.Prompts, promptName, func(name string, old, now *agent.PromptDefinition) {
		if c.isInBoth("prompt "+name, old != nil, now != nil, true) {
			c.comparePrompts("prompt "+name, old, now)
		}
	})
	uri := func(resource agent.ResourceDefinition) string { return resource.URI + resource.URITemplate }
	before := slices.Concat(old.Templates, old.Resources)
	after := slices.Concat(now.Templates, now.Resources)
	pair(before, after, uri, func(uri string, old, now *agent.ResourceDefinition) {
		wasTemplate := old != nil && old.URITemplate != "" // plain resources come and go with the data
		if c.isInBoth("resource "+uri, old != nil, now != nil, wasTemplate) {
			before := gjson.ParseBytes(rawjson.Encode(old))
			after := gjson.ParseBytes(rawjson.Encode(now))
			eachChange(before, after, func(key string, old, now gjson.Result) {
				c.add("resource "+uri, fieldChange(key, old, now), false)
			})
		}
	})
}

// eachChange calls visit for each member in which two objects differ.
func eachChange(old, now gjson.Result, visit func(key string, old, now gjson.Result)) {
	before := rawjson.Members(old)
	after := rawjson.Members(now)
	key := func(member rawjson.Member) string { return member.Key }
	pair(before, after, key, func(key string, _, _ *rawjson.Member) {
		if !schema.SameValue(before.Get(key), after.Get(key)) {
			visit(key, before.Get(key), after.Get(key))
		}
	})
}

// fieldChange names a field that changed, with its values if they are short enough to read in a line.
func fieldChange(key string, old, now gjson.Result) string {
	const longest = 40
	before := "unset"
	after := "unset"
	if old.Exists() {
		before = string(rawjson.Compact(old.Raw))
	}
	if now.Exists() {
		after = string(rawjson.Compact(now.Raw))
	}
	if key == "description" || len(before) > longest || len(after) > longest {
		return "its " + key + " changed"
	}
	return fmt.Sprintf("its %s changed from %s to %s", key, before, after)
}

func (c *changeList) compareToolFields(place string, old, now gjson.Result) {
	setting := func(key string, old, now gjson.Result) {
		text := fieldChange(key, old, now)
		switch {
		case key == "readOnlyHint" && old.Type == gjson.True:
			c.add(place, "it was read-only, and now writes: "+text, true)
		case key == "taskSupport" && now.Str == "required":
			c.add(place, "it must now be called as a task: "+text, true)
		default:
			c.add(place, text, false)
		}
	}
	eachChange(old, now, func(key string, old, now gjson.Result) {
		switch key {
		case "inputSchema", "outputSchema": // compared by their meaning
		case "annotations", "execution":
			eachChange(old, now, setting)
		default:
			c.add(place, fieldChange(key, old, now), false)
		}
	})
}

func (c *changeList) compareTools(place string, old, now gjson.Result) {
	c.compareToolFields(place, old, now)
	for _, key := range []string{"inputSchema", "outputSchema"} {
		isInBoth := old.Get(key).IsObject() && now.Get(key).IsObject()
		if isInBoth && !slices.EqualFunc(conditions(old.Get(key)), conditions(now.Get(key)), schema.SameValue) {
			c.add(place, "a condition of its "+key+" changed, and cannot be shown to be harmless", true)
		}
	}
	c.addWithin(place, "argument", schema.CompareInput(old.Get("inputSchema").Raw, now.Get("inputSchema").Raw))
	before := old.Get("outputSchema")
	after := now.Get("outputSchema")
	if !before.IsObject() && !after.IsObject() {
		return
	}
	if c.isInBoth(place+", outputSchema", before.IsObject(), after.IsObject(), true) {
		c.addWithin(place, "result", schema.CompareOutput(before.Raw, after.Raw))
	}
}

// conditions returns the parts of a schema that are not compared by their meaning, in the order of their keys.
func conditions(v gjson.Result) []gjson.Result {
	type part struct {
		v       gjson.Result
		isNames bool // its keys are names, not keywords
	}
	var found []gjson.Result
	for queue := []part{{v: v}}; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if p.v.IsArray() {
			for _, item := range p.v.Array() {
				queue = append(queue, part{v: item})
			}
		}
		members := p.v.Map()
		for _, key := range slices.Sorted(maps.Keys(members)) {
			switch {
			case p.isNames:
				queue = append(queue, part{v: members[key]})
			case slices.Contains([]string{"not", "if", "then", "else", "patternProperties"}, key):
				found = append(found, members[key])
			default:
				queue = append(queue, part{members[key], key == "properties" || key == "$defs"})
			}
		}
	}
	return found
}

func (c *changeList) addWithin(place, part string, changes []schema.Change) {
	for _, change := range changes {
		inner := place + ", " + part + " " + change.Place
		if change.Place == "" {
			inner += "schema"
		}
		c.add(inner, change.Text, change.Breaks)
	}
}

func (c *changeList) comparePrompts(place string, old, now *agent.PromptDefinition) {
	if old.Description != now.Description {
		c.add(place, "its description changed", false)
	}
	c.addWithin(place, "argument", schema.CompareInput(promptSchema(old), promptSchema(now)))
}

// promptSchema writes a prompt's arguments as a tool's, since the same changes break their callers.
func promptSchema(prompt *agent.PromptDefinition) string {
	properties := map[string]any{}
	required := []string{}
	for _, argument := range prompt.Arguments {
		properties[argument.Name] = map[string]string{"type": "string", "description": argument.Description}
		if argument.Required {
			required = append(required, argument.Name)
		}
	}
	return string(rawjson.Encode(map[string]any{"type": "object", "properties": properties, "required": required}))
}
