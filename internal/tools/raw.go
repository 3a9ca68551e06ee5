package tools

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// rewriteRaw passes a server's result through change, but not its base64, in which a run of digits means nothing.
func rewriteRaw(raw string, change func(string) string) string {
	if !strings.Contains(raw, `"data"`) && !strings.Contains(raw, `"blob"`) {
		return change(raw)
	}
	const deepest = 4 // messages, content, resource, and the result around them
	return rewriteBlock(gjson.Parse(raw), change, deepest)
}

func rewriteBlock(block gjson.Result, change func(string) string, depth int) string {
	if !block.IsObject() || depth == 0 {
		return rewriteValue(block.Raw, change)
	}
	inner := func(item gjson.Result) string { return rewriteBlock(item, change, depth-1) }
	members := rawjson.Members(block)
	for i, member := range members {
		value := gjson.Parse(member.Raw)
		switch member.Key {
		case "content", "contents", "messages", "resource":
			if value.IsArray() {
				members[i].Raw = rawjson.MapItems(value, inner)
			} else {
				members[i].Raw = inner(value)
			}
		case "data", "blob":
			members[i].Raw = rewriteEncoded(value, change)
		default:
			members[i].Raw = rewriteValue(member.Raw, change)
		}
	}
	return members.String()
}

// rewriteValue gives change a list, since a bare number would not be taken for JSON.
func rewriteValue(raw string, change func(string) string) string {
	changed := change("[" + raw + "]")
	return changed[1 : len(changed)-1]
}

// rewriteEncoded changes base64 only if it holds text, and then encodes that again.
func rewriteEncoded(value gjson.Result, change func(string) string) string {
	data, err := base64.StdEncoding.DecodeString(value.Str)
	if err != nil || value.Type != gjson.String {
		return rewriteValue(value.Raw, change)
	}
	if !utf8.Valid(data) || strings.ContainsRune(string(data), 0) {
		return value.Raw
	}
	return `"` + base64.StdEncoding.EncodeToString([]byte(change(string(data)))) + `"`
}
