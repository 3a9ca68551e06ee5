package model

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/loop"
	"agentchat/internal/rawjson"
	"agentchat/internal/schema"
	"agentchat/internal/tools"
)

// A dialect is one of the two APIs: how a request is spelled and how its stream is read.
type dialect interface {
	path() string
	// head returns the library's request, without tools or messages, and how the list of messages opens.
	head(c *Client, system string) (request any, list string)
	tool(function rawjson.Object) string
	message(m outgoing) []any
	open(context.Context, *openai.Client) (chunks, error)
	read(chunk []byte, reply *draft) error
}

type chunks interface {
	RecvRaw() ([]byte, error)
	Close() error
}

// outgoing is a message as this endpoint may see it.
type outgoing struct {
	loop.Message
	Content   string
	imageURLs []string
}

// A body is a request in pieces, so that the cached ones are sent without being copied.
type body [][]byte

func (b *body) size() (n int) {
	for _, piece := range *b {
		n += len(piece)
	}
	return n
}

func (b *body) open() io.ReadCloser {
	// net/http sends a body that it knows to be in memory together with the headers, and without a 32 KB copy buffer.
	if b.size() <= 32<<10 {
		return io.NopCloser(bytes.NewReader(bytes.Join(*b, nil)))
	}
	readers := make([]io.Reader, len(*b))
	for i, piece := range *b {
		readers[i] = bytes.NewReader(piece)
	}
	return io.NopCloser(struct{ io.Reader }{io.MultiReader(readers...)}) // its WriteTo would make a buffer too
}

// bodyCache keeps what the last request encoded, since the next one mostly repeats it.
type bodyCache struct {
	names     nameTable
	quirks    quirks // that the rest was encoded with
	tools     []*tools.Tool
	toolsJSON []byte
	messages  []*loop.Message
	ends      []int  // where each message ends in history
	history   []byte // each item follows a comma
}

func (c *Client) encode(request loop.Request) (*body, error) {
	if c.body.quirks != c.quirks {
		c.body = bodyCache{names: c.body.names, quirks: c.quirks}
	}
	toolsJSON := c.encodeTools(request.Tools)
	history := c.encodeHistory(request.Messages)
	head, list := c.dialect.head(c, request.System)
	fields := rawjson.Members(gjson.ParseBytes(rawjson.Encode(head)))
	fields.Delete("messages", "input")
	if t := c.settings.Temperature; t != nil {
		fields.Set("temperature", fmt.Sprint(*t))
	}
	switch choice := request.ToolChoice; {
	case choice == "" || len(request.Tools) == 0:
	case choice == "auto" || choice == "none" || choice == "required":
		fields.Set("tool_choice", quote(choice))
	case slices.ContainsFunc(request.Tools, func(t *tools.Tool) bool { return t.Name == choice }):
		fields.Set("tool_choice", c.dialect.tool(rawjson.Object{{Key: "name", Raw: quote(c.body.names.wire(choice))}}))
	default:
		return nil, fault.Usage(fmt.Errorf("--tool-choice names %q, which is not an offered tool", choice), "give auto, none, required or a name from /tools")
	}
	for _, key := range slices.Sorted(maps.Keys(c.settings.Body)) {
		fields.Set(key, string(c.settings.Body[key]))
		if string(c.settings.Body[key]) == "null" {
			fields.Delete(key)
		}
	}
	if strings.HasSuffix(list, "[") {
		history = bytes.TrimPrefix(history, []byte(","))
	}
	return &body{[]byte(strings.TrimSuffix(fields.String(), "}")), toolsJSON, []byte("," + list), history, []byte("]}")}, nil
}

func (c *Client) encodeTools(offered []*tools.Tool) []byte {
	cache := &c.body
	if len(offered) == 0 {
		return nil
	}
	if !slices.Equal(offered, cache.tools) {
		cache.names.reserve(offered)
		items := make([]string, len(offered))
		for i, tool := range offered {
			description := tool.Description
			parameters := schema.Repair(tool.Schema)
			if c.quirks.plainSchemas {
				description = schema.ReduceDescription(description)
				parameters = schema.Reduce(parameters)
			}
			items[i] = c.dialect.tool(rawjson.Object{
				{Key: "name", Raw: quote(cache.names.wire(tool.Name))}, {Key: "description", Raw: quote(description)}, {Key: "parameters", Raw: parameters}})
		}
		cache.tools = slices.Clone(offered)
		cache.toolsJSON = []byte(`,"tools":` + array(items))
	}
	return cache.toolsJSON
}

func (c *Client) encodeHistory(messages []*loop.Message) []byte {
	cache := &c.body
	same := 0
	for same < min(len(messages), len(cache.messages)) && messages[same] == cache.messages[same] {
		same++
	}
	// The last result of a reply carries the pictures of all, so it changes when it stops or starts being the last.
	if isResult(messages, same-1) && isResult(messages, same) != isResult(cache.messages, same) {
		same--
	}
	if same < len(cache.messages) {
		end := 0
		if same > 0 {
			end = cache.ends[same-1]
		}
		// Clipped, so that the next append copies: an abandoned request may still be reading the old bytes.
		cache.messages = cache.messages[:same]
		cache.ends = cache.ends[:same]
		cache.history = slices.Clip(cache.history[:end])
	}
	for i := same; i < len(messages); i++ {
		for _, item := range c.items(messages, i) {
			cache.history = append(append(cache.history, ','), rawjson.Encode(item)...)
		}
		cache.messages = append(cache.messages, messages[i])
		cache.ends = append(cache.ends, len(cache.history))
	}
	return cache.history
}

// items returns what messages[i] is sent as.
func (c *Client) items(messages []*loop.Message, i int) []any {
	m := outgoing{Message: *messages[i], Content: content(messages[i])}
	if m.Role == loop.Assistant && m.Content == "" && len(m.Calls) == 0 {
		return nil // providers refuse an empty reply
	}
	foreign := m.Source != c.source || c.quirks.noReasoning
	if foreign {
		m.Extra = nil
	}
	m.Calls = slices.Clone(m.Calls)
	for j := range m.Calls {
		m.Calls[j].Name = c.body.names.wire(m.Calls[j].Name)
		if foreign {
			m.Calls[j].Extra = nil
		}
	}
	if m.Role == loop.User && i > 0 && (messages[i-1].Role != loop.Assistant || messages[i-1].Text == "") {
		// The turn before ended in no answer, and some endpoints insist that the roles alternate.
		m.imageURLs = c.dataURLs(m.AllImages())
		return append(c.dialect.message(outgoing{Message: loop.Message{Role: loop.Assistant}, Content: "(no reply)"}), c.dialect.message(m)...)
	}
	if m.Role != loop.Tool {
		m.imageURLs = c.dataURLs(m.AllImages())
		return c.dialect.message(m)
	}
	items := c.dialect.message(m)
	// A tool message cannot hold a picture, and nothing may come between the results of one reply.
	if !isResult(messages, i+1) {
		pictures := outgoing{Message: loop.Message{Role: loop.User}, Content: "The images from the tool results above:"}
		for ; isResult(messages, i); i-- {
			pictures.imageURLs = append(c.dataURLs(messages[i].AllImages()), pictures.imageURLs...)
		}
		if len(pictures.imageURLs) > 0 {
			items = append(items, c.dialect.message(pictures)...)
		}
	}
	return items
}

func isResult(messages []*loop.Message, i int) bool {
	return 0 <= i && i < len(messages) && messages[i].Role == loop.Tool
}

func (c *Client) dataURLs(images []tools.Image) (urls []string) {
	if !c.settings.Vision {
		return nil
	}
	for _, image := range images {
		if data, err := os.ReadFile(image.Path); err == nil { // if it is gone, the note in the text remains
			urls = append(urls, "data:"+image.MIME+";base64,"+base64.StdEncoding.EncodeToString(data))
		}
	}
	return urls
}

func quote(text string) string { return string(rawjson.Encode(text)) }
