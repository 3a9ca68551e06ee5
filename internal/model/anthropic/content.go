package anthropic

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
)

// maxImage is the largest image that the API takes, in base64.
const maxImage = 5 << 20

var (
	imageTypes = []string{"image/jpeg", "image/png", "image/gif", "image/webp"}
	legalID    = textutil.Pattern(`^[A-Za-z0-9_-]{1,64}$`)
)

type message struct {
	Role    loop.Role `json:"role"`
	Content []any     `json:"content"`
}

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text,omitempty"`
	Source  *imageSource    `json:"source,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	CallID  string          `json:"tool_use_id,omitempty"`
	Content []any           `json:"content,omitempty"`
	IsError bool            `json:"is_error,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

func (API) Message(m wire.Message) []any {
	if m.Role == loop.Assistant {
		return []any{message{Role: m.Role, Content: orPlaceholder(replyBlocks(m))}}
	}
	return []any{message{Role: m.Role, Content: inputBlocks(m)}}
}

// Results implements wire.Grouper.
func (API) Results(results []wire.Message) any {
	group := message{Role: loop.User}
	for _, m := range results {
		result := block{Type: "tool_result", CallID: callID(m.CallID), Content: inputBlocks(m), IsError: m.Failed}
		group.Content = append(group.Content, result)
	}
	return group
}

// MarkAt implements wire.Marker. The last block of a user's message takes the mark.
func (API) MarkAt(item []byte) int { return len(item) - len("}]}") }

func inputBlocks(m wire.Message) []any {
	blocks := textBlocks(m.Content)
	for _, url := range m.ImageURLs {
		blocks = append(blocks, imageBlock(url))
	}
	return orPlaceholder(blocks)
}

// imageBlock puts a note in place of an image that the API would refuse, in this request and every later one.
func imageBlock(url string) block {
	mediaType, data, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	if len(data) > maxImage || !slices.Contains(imageTypes, mediaType) {
		return block{Type: "text", Text: "(an image is left out: it must be JPEG, PNG, GIF or WebP, up to 3.75 MiB)"}
	}
	return block{Type: "image", Source: &imageSource{Type: "base64", MediaType: mediaType, Data: data}}
}

// textBlocks leaves out blank text, which the API refuses.
func textBlocks(text string) []any {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []any{block{Type: "text", Text: text}}
}

func orPlaceholder(blocks []any) []any {
	if len(blocks) == 0 {
		return textBlocks("(no text)")
	}
	return blocks
}

// replyBlocks puts each thinking block back where it stood among the text and the calls.
func replyBlocks(m wire.Message) (blocks []any) {
	var sentText, sentCalls int
	addUpTo := func(text, calls int) {
		text = min(text, len(m.Content))
		if text > sentText && (text == len(m.Content) || utf8.RuneStart(m.Content[text])) {
			blocks = append(blocks, textBlocks(m.Content[sentText:text])...)
			sentText = text
		}
		for ; sentCalls < min(calls, len(m.Calls)); sentCalls++ {
			call := m.Calls[sentCalls]
			blocks = append(blocks, block{Type: "tool_use", ID: callID(call.ID), Name: call.Name, Input: call.Args})
		}
	}
	for _, thought := range gjson.GetBytes(m.Extra, "thinking").Array() {
		addUpTo(int(thought.Get("text").Int()), int(thought.Get("calls").Int()))
		blocks = append(blocks, json.RawMessage(thought.Get("block").Raw))
	}
	addUpTo(len(m.Content), len(m.Calls))
	return blocks
}

// callID replaces an id that the API would refuse, such as Kimi's "functions.ls:0", always by the same one.
func callID(id string) string {
	if legalID().MatchString(id) {
		return id
	}
	return "call_" + store.Digest(id)[:12]
}
