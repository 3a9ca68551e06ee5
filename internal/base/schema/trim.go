package schema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
)

// Trim returns schema without the definitions that nothing refers to.
// Servers made from an OpenAPI file repeat all of its definitions in every tool.
func Trim(schema json.RawMessage) json.RawMessage {
	has := func(key string) bool { return bytes.Contains(schema, []byte(`"`+key+`"`)) }
	hasDefinitions := has("$defs") || has("definitions")
	hasAnchors := has("$id") || has("$anchor") || has("$dynamicAnchor") // then a reference need not be a path
	if !hasDefinitions || hasAnchors {
		return schema
	}
	doc := parseDocument(string(schema))
	holders := []string{"$defs", "definitions"}
	var reached []*rawjson.Node
	for _, member := range doc.root.Children() {
		if !slices.Contains(holders, member.Key) {
			reached = append(reached, member)
		}
	}
	used := map[*rawjson.Node]bool{}
	slashes := strings.NewReplacer("%2F", "/", "%2f", "/")
	for i := 0; i < len(reached); i++ {
		// Any text that reads as a reference counts as one, which at worst keeps a definition.
		rawjson.MapText(reached[i].Source().Raw, func(text string) string {
			steps := strings.SplitN(slashes.Replace(text), "/", 4)
			if len(steps) < 3 {
				return text
			}
			target := doc.resolve(strings.Join(steps[:3], "/"))
			if target != nil && !used[target] {
				used[target] = true
				reached = append(reached, target)
			}
			return text
		})
	}
	top := rawjson.Members(doc.root.Source())
	for _, key := range holders {
		var kept rawjson.Object
		for _, definition := range doc.root.Get(key).Children() {
			if used[definition] {
				kept = append(kept, rawjson.Member{Key: definition.Key, Raw: definition.Source().Raw})
			}
		}
		if len(kept) > 0 {
			top.Set(key, kept.String())
		} else {
			top.Delete(key)
		}
	}
	return json.RawMessage(top.String())
}
