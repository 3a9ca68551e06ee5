package mcpserve

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// succeed answers r with result, which may have come from a server of any revision, in the form of r's.
func (c *client) succeed(r *incoming, result json.RawMessage) *envelope {
	fields := rawjson.Members(gjson.ParseBytes(result))
	fields.Delete("resultType", "ttlMs", "cacheScope")
	meta := rawjson.Members(fields.Get("_meta"))
	meta.Delete(mcp.MetaKeyServerInfo)
	fields.Delete("_meta")
	if r.modern() {
		meta.Set(mcp.MetaKeyServerInfo, string(c.relay.info()))
		fields.Set("resultType", `"complete"`)
		cacheable := []string{"resources/read", "skills/get", "server/discover"}
		if strings.HasSuffix(r.method, "/list") || slices.Contains(cacheable, r.method) {
			fields.Set("ttlMs", "0")
			fields.Set("cacheScope", `"private"`)
		}
	} else {
		downgrade(r, &fields)
	}
	if len(meta) > 0 {
		fields.Set("_meta", meta.String())
	}
	return &envelope{JSONRPC: mcp.JSONRPC_VERSION, ID: json.RawMessage(r.id), Result: json.RawMessage(fields.String())}
}

// downgrade takes out what a strict client of an older revision would reject the whole result for.
func downgrade(r *incoming, fields *rawjson.Object) {
	switch r.method {
	case "tools/list":
		fields.Set("tools", rawjson.MapItems(fields.Get("tools"), func(tool gjson.Result) string {
			members := rawjson.Members(tool)
			if members.Get("outputSchema").Get("type").Str != "object" {
				members.Delete("outputSchema")
			}
			return members.String()
		}))
	case "tools/call":
		structured := fields.Get("structuredContent")
		if !structured.IsObject() {
			fields.Delete("structuredContent")
		}
		unseen := structured.Exists() && (!structured.IsObject() || r.revision <= batchRevision)
		if unseen && fields.Get("content").Get("#").Int() == 0 {
			fields.Set("content", "["+TextBlock(structured.Raw)+"]")
		}
		if r.revision <= batchRevision {
			fields.Set("content", rawjson.MapItems(fields.Get("content"), r.knownBlock))
		}
	}
}

// knownBlock returns block itself or, if r's revision lacks its type, a note of it.
func (r *incoming) knownBlock(block gjson.Result) string {
	kind := block.Get("type").Str
	if slices.Contains([]string{"text", "image", "resource"}, kind) || kind == "audio" && r.revision == batchRevision {
		return block.Raw
	}
	return TextBlock("[" + strings.TrimSpace(kind+" "+block.Get("uri").Str) + "]")
}

// TextBlock returns the JSON of a content block that holds text.
func TextBlock(text string) string {
	return `{"type":"text","text":` + string(rawjson.Encode(text)) + "}"
}
