package model

import (
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/model/wire"
)

// A reasoningBlock is one item of reasoning_details while its pieces are joined.
type reasoningBlock struct {
	fields  rawjson.Object
	textKey string // "text" or "summary"
	text    strings.Builder
}

// mergeReasoning joins the pieces that share an index and a type, since a signature holds only for the whole block.
func mergeReasoning(pieces []string) []string {
	var blocks []*reasoningBlock
	latest := map[string]*reasoningBlock{} // by index
	for _, raw := range pieces {
		piece := gjson.Parse(raw)
		if !piece.IsObject() {
			continue
		}
		index := piece.Get("index").Raw
		block := latest[index]
		if index == "" || block == nil || !block.continuedBy(piece) {
			block = &reasoningBlock{}
			blocks = append(blocks, block)
			latest[index] = block
		}
		block.add(piece)
	}
	merged := make([]string, len(blocks))
	for i, block := range blocks {
		if block.textKey != "" {
			block.fields.Set(block.textKey, wire.Quote(block.text.String()))
		}
		merged[i] = block.fields.String()
	}
	return merged
}

// continuedBy tells a further piece from another block at the same index. Encrypted data comes whole.
func (b *reasoningBlock) continuedBy(piece gjson.Result) bool {
	for _, key := range []string{"type", "id", "data", "signature"} {
		ours := b.fields.Get(key).Str
		theirs := piece.Get(key).Str
		if ours != "" && theirs != "" && ours != theirs {
			return false
		}
	}
	return true
}

func (b *reasoningBlock) add(piece gjson.Result) {
	const maxFields = 64 // real blocks have about six
	for _, field := range rawjson.Members(piece) {
		if len(b.fields) > maxFields {
			return
		}
		value := gjson.Parse(field.Raw)
		if (field.Key == "text" || field.Key == "summary") && value.Type == gjson.String {
			b.textKey = field.Key
			b.text.WriteString(value.Str)
		}
		if value.String() != "" || !b.fields.Get(field.Key).Exists() {
			b.fields.Set(field.Key, field.Raw)
		}
	}
}
