package model

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A dialect is one of the two APIs: how a request is spelled and how its stream is read.
type dialect interface {
	path() string
	// head returns the library's request, without tools or messages, and how the list of messages opens.
	head(c *Client, system string) (request any, list string)
	tool(function rawjson.Object) string
	message(m outgoing) []any
	open(context.Context, *openai.Client) (chunkStream, error)
	read(chunk []byte, reply *replyBuilder) error
}

type chunkStream interface {
	RecvRaw() ([]byte, error)
	Close() error
}

// A requestBody is a request in parts, so that the cached ones are sent without being copied.
type requestBody [][]byte

func (b *requestBody) size() (n int) {
	for _, part := range *b {
		n += len(part)
	}
	return n
}

func (b *requestBody) open() io.ReadCloser {
	// net/http sends a body that it knows to be in memory together with the headers, and without a 32 KB copy buffer.
	if b.size() <= 32<<10 {
		return io.NopCloser(bytes.NewReader(bytes.Join(*b, nil)))
	}
	readers := make([]io.Reader, len(*b))
	for i, part := range *b {
		readers[i] = bytes.NewReader(part)
	}
	return io.NopCloser(struct{ io.Reader }{io.MultiReader(readers...)}) // its WriteTo would make a buffer too
}

// bodyCache keeps what the last request encoded, since the next one mostly repeats it.
type bodyCache struct {
	names       nameTable
	workarounds workarounds // that the rest was encoded with
	tools       []*tools.Tool
	toolsJSON   []byte
	messages    []*loop.Message
	ends        []int  // where each message ends in history
	history     []byte // each item follows a comma
}

func (c *Client) encode(request loop.Request, extra ...rawjson.Member) (*requestBody, error) {
	if c.cache.workarounds != c.workarounds {
		c.cache = bodyCache{names: c.cache.names, workarounds: c.workarounds}
	}
	toolsJSON := c.encodeTools(request.Tools)
	history := c.encodeHistory(request.Messages)
	if c.workarounds.has(noBlankText) && isBlank(request.System) {
		request.System = ""
	}
	head, list := c.dialect.head(c, request.System)
	fields := rawjson.Members(gjson.ParseBytes(rawjson.Encode(head)))
	fields.Delete("messages", "input")
	for _, member := range extra {
		fields.Set(member.Key, member.Raw)
	}
	if t := c.settings.Temperature; t != nil {
		fields.Set("temperature", fmt.Sprint(*t))
	}
	if c.needsCacheControl() {
		// At the top it marks the end of each request, so no message has to be encoded again.
		fields.Set("cache_control", `{"type":"ephemeral"}`)
	}
	if request.ToolChoice != "" && len(request.Tools) > 0 {
		choice, err := c.encodeToolChoice(request)
		if err != nil {
			return nil, err
		}
		fields.Set("tool_choice", choice)
	}
	for _, key := range slices.Sorted(maps.Keys(c.settings.Body)) {
		value := string(c.settings.Body[key])
		if value == "null" {
			fields.Delete(key)
		} else {
			fields.Set(key, value)
		}
	}
	if strings.HasSuffix(list, "[") {
		history = bytes.TrimPrefix(history, []byte(","))
	}
	opening := strings.TrimSuffix(fields.String(), "}")
	return &requestBody{[]byte(opening), toolsJSON, []byte("," + list), history, []byte("]}")}, nil
}

func (c *Client) encodeToolChoice(request loop.Request) (string, error) {
	choice := request.ToolChoice
	if choice == "auto" || choice == "none" || choice == "required" {
		return quote(choice), nil
	}
	if findTool(request.Tools, choice) == nil {
		err := fmt.Errorf("--tool-choice names %q, which is not an offered tool", choice)
		return "", fault.Usage(err, "give auto, none, required or a name from /tools")
	}
	return c.dialect.tool(rawjson.Object{{Key: "name", Raw: quote(c.cache.names.wireName(choice))}}), nil
}

// findTool returns the tool called name, or nil.
func findTool(offered []*tools.Tool, name string) *tools.Tool {
	for _, tool := range offered {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}

func (c *Client) encodeTools(offered []*tools.Tool) []byte {
	cache := &c.cache
	if len(offered) == 0 {
		return nil
	}
	if !slices.Equal(offered, cache.tools) {
		cache.names.reserve(offered)
		items := make([]string, len(offered))
		for i, tool := range offered {
			description := tool.Description
			parameters := schema.Repair(tool.Schema)
			if c.workarounds.has(reducedSchemas) {
				description = schema.ReduceDescription(description)
				parameters = schema.Reduce(parameters)
			} else if c.dropsReferences() {
				parameters = schema.Inline(parameters)
			}
			items[i] = c.dialect.tool(rawjson.Object{
				{Key: "name", Raw: quote(cache.names.wireName(tool.Name))},
				{Key: "description", Raw: quote(description)},
				{Key: "parameters", Raw: parameters},
			})
		}
		cache.tools = slices.Clone(offered)
		cache.toolsJSON = []byte(`,"tools":` + array(items))
	}
	return cache.toolsJSON
}

func (c *Client) encodeHistory(messages []*loop.Message) []byte {
	cache := &c.cache
	same := 0
	for same < min(len(messages), len(cache.messages)) && messages[same] == cache.messages[same] {
		same++
	}
	// The last result of a reply carries the images of all, so it changes when it stops or starts being the last.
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
			cache.history = append(cache.history, ',')
			cache.history = append(cache.history, rawjson.Encode(item)...)
		}
		cache.messages = append(cache.messages, messages[i])
		cache.ends = append(cache.ends, len(cache.history))
	}
	return cache.history
}

func quote(text string) string { return string(rawjson.Encode(text)) }
