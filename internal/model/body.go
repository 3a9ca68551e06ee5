package model

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
)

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

// An encoder turns requests into bytes, in the API and with the workarounds that its endpoint needs.
type encoder struct {
	conn        *connection
	api         wire.API
	workarounds workarounds
	source      string // names this endpoint in the messages that it wrote
	maxTokens   int    // the most that the endpoint has said it takes, or 0
	cache       bodyCache
}

// options returns what every request asks for, with the workarounds w.
func (e *encoder) options(w workarounds) wire.Options {
	return wire.Options{
		Model:           e.conn.model(),
		MaxTokens:       e.replyLimit(),
		ReasoningEffort: e.conn.settings.ReasoningEffort,
		NoUsage:         w.has(noUsage),
		NoMaxTokens:     w.has(useMaxCompletionTokens),
		NoReasoning:     w.has(noReasoning),
		NoEffort:        w.has(noEffort),
		CacheMarks:      e.marking(w) != markNothing,
	}
}

// replyLimit returns the most tokens that a reply may have, or 0 if that is left to the endpoint.
func (e *encoder) replyLimit() int {
	if api, ok := e.api.(wire.Bounded); ok {
		return cmp.Or(e.maxTokens, e.conn.settings.MaxTokens, api.DefaultMaxTokens())
	}
	return e.conn.settings.MaxTokens
}

// bodyCache keeps what the last request encoded, since the next one mostly repeats it.
type bodyCache struct {
	names       nameTable
	workarounds workarounds // that the rest was encoded with
	tools       []*tools.Tool
	toolsJSON   []byte
	messages    []*loop.Message
	ends        []int  // where each message ends in history
	marks       []int  // where each message can take a cache mark in history, or 0
	history     []byte // each item follows a comma
}

func (e *encoder) encode(request loop.Request, replySchema string, extra ...rawjson.Member) (*requestBody, error) {
	if e.cache.workarounds != e.workarounds {
		e.cache = bodyCache{names: e.cache.names, workarounds: e.workarounds}
	}
	toolsJSON := e.encodeTools(request.Tools)
	history := e.encodeHistory(request.Messages)
	if e.workarounds.has(noBlankText) && isBlank(request.System) {
		request.System = ""
	}
	options := e.options(e.workarounds)
	options.System = request.System
	options.Schema = replySchema
	options.ForcesCall = len(request.Tools) > 0 && !mayAnswer(request)
	fields, list := e.api.Head(options)
	for _, member := range extra {
		fields.Set(member.Key, member.Raw)
	}
	if t := e.conn.settings.Temperature; t != nil {
		fields.Set("temperature", fmt.Sprint(*t))
	}
	if request.ToolChoice != "" && len(request.Tools) > 0 {
		choice, err := e.encodeToolChoice(request)
		if err != nil {
			return nil, err
		}
		fields.Set("tool_choice", choice)
	}
	for _, key := range slices.Sorted(maps.Keys(e.conn.settings.Body)) {
		value := string(e.conn.settings.Body[key])
		if value == "null" {
			fields.Delete(key)
		} else {
			fields.Set(key, value)
		}
	}
	start := 0
	if strings.HasSuffix(list, "[") && len(history) > 0 {
		start = len(",")
	}
	opening := strings.TrimSuffix(fields.String(), "}")
	body := requestBody{[]byte(opening), toolsJSON, []byte("," + list)}
	body = append(body, e.cache.marked(start)...)
	body = append(body, []byte("]}"))
	return &body, nil
}

// mayAnswer reports whether request lets the model answer without a call.
func mayAnswer(request loop.Request) bool {
	return slices.Contains([]string{"", "auto", "none"}, request.ToolChoice)
}

func (e *encoder) encodeToolChoice(request loop.Request) (string, error) {
	choice := request.ToolChoice
	if choice == "auto" || choice == "none" || choice == "required" {
		return e.api.ToolChoice(choice, ""), nil
	}
	if tools.Find(request.Tools, choice) == nil {
		err := fmt.Errorf("--tool-choice names %q, which is not an offered tool", choice)
		name := locale.InChat("a name from /tools", "a tool's name")
		return "", fault.Usage(err, "give auto, none, required or "+name)
	}
	return e.api.ToolChoice("", e.cache.names.wireName(choice)), nil
}

func (e *encoder) encodeTools(offered []*tools.Tool) []byte {
	cache := &e.cache
	if len(offered) == 0 {
		return nil
	}
	if !slices.Equal(offered, cache.tools) {
		cache.names.reserve(offered)
		items := make([]string, len(offered))
		for i, tool := range offered {
			description := tool.Description
			parameters := schema.Repair(tool.Schema)
			if e.workarounds.has(reducedSchemas) {
				description = schema.ReduceDescription(description)
				parameters = schema.Reduce(parameters)
			} else if e.conn.dropsReferences() {
				parameters = schema.Inline(parameters)
			}
			items[i] = e.api.Tool(rawjson.Object{
				{Key: "name", Raw: wire.Quote(cache.names.wireName(tool.Name))},
				{Key: "description", Raw: wire.Quote(description)},
				{Key: "parameters", Raw: parameters},
			})
		}
		cache.tools = slices.Clone(offered)
		cache.toolsJSON = []byte(`,"tools":` + array(items))
	}
	return cache.toolsJSON
}

func (e *encoder) encodeHistory(messages []*loop.Message) []byte {
	cache := &e.cache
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
		cache.marks = cache.marks[:same]
		cache.history = slices.Clip(cache.history[:end])
	}
	for i := same; i < len(messages); i++ {
		mark := 0
		for _, item := range e.items(messages, i) {
			cache.history = append(cache.history, ',')
			encoded := rawjson.Encode(item)
			mark = e.markOffset(messages[i], encoded)
			cache.history = append(cache.history, encoded...)
		}
		cache.marks = append(cache.marks, mark)
		cache.messages = append(cache.messages, messages[i])
		cache.ends = append(cache.ends, len(cache.history))
	}
	return cache.history
}
