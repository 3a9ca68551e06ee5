package anthropic

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/model/wire"
	"agentchat/internal/trace"
)

func (a API) Open(ctx context.Context, c wire.Connection) (wire.Stream, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.BaseURL+a.Path(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Anthropic-Version", version)
	response, err := c.Do(request) //nolint:bodyclose // the stream's Close does
	if err != nil {
		return nil, err
	}
	return stream{Closer: response.Body, lines: bufio.NewReader(response.Body)}, nil
}

type stream struct {
	io.Closer
	lines *bufio.Reader
}

func (s stream) RecvRaw() ([]byte, error) {
	line, err := s.lines.ReadBytes('\n')
	return bytes.TrimPrefix(line, []byte("data: ")), err
}

func (API) Reader(reply wire.Reply, _ wire.Options) func([]byte) error {
	return (&reader{Reply: reply}).read
}

// A reader reads the events of one reply.
type reader struct {
	wire.Reply
	thought             rawjson.Object // the thinking block that is open, if any
	thinking, signature strings.Builder

	fresh, written, cached, output int // tokens
}

func (r *reader) read(chunk []byte) error {
	event := gjson.ParseBytes(chunk)
	switch event.Get("type").Str {
	case "message_start":
		r.readUsage(event.Get("message.usage"))
	case "content_block_start":
		r.startBlock(int(event.Get("index").Int()), event.Get("content_block"))
	case "content_block_delta":
		r.readDelta(int(event.Get("index").Int()), event.Get("delta"))
	case "content_block_stop":
		r.endBlock()
	case "message_delta":
		r.readUsage(event.Get("usage"))
		return r.stop(event.Get("delta.stop_reason").Str)
	case "message": // a whole reply
		for i, content := range event.Get("content").Array() {
			r.startBlock(i, content)
			r.endBlock()
		}
		r.readUsage(event.Get("usage"))
		return r.stop(event.Get("stop_reason").Str)
	}
	return nil
}

func (r *reader) startBlock(index int, content gjson.Result) {
	switch content.Get("type").Str {
	case "text":
		r.AddText(content.Get("text").Str)
	case "tool_use":
		call := wire.CallDelta{Index: index, ID: content.Get("id").Str, Name: content.Get("name").Str}
		if input := content.Get("input"); len(input.Map()) > 0 {
			call.Args = input.Raw
		}
		r.AddCall(call)
	case "thinking", "redacted_thinking":
		r.thought = rawjson.Members(content)
		r.thinking.Reset()
		r.signature.Reset()
		r.addThinking(content)
	}
}

func (r *reader) readDelta(index int, delta gjson.Result) {
	switch delta.Get("type").Str {
	case "text_delta":
		r.AddText(delta.Get("text").Str)
	case "input_json_delta":
		r.AddCall(wire.CallDelta{Index: index, Args: delta.Get("partial_json").Str})
	case "thinking_delta", "signature_delta":
		r.addThinking(delta)
	}
}

func (r *reader) addThinking(piece gjson.Result) {
	text := piece.Get("thinking").Str
	r.AddReasoning(text)
	r.thinking.WriteString(text)
	r.signature.WriteString(piece.Get("signature").Str)
}

// endBlock keeps a thinking block, with how much text and how many calls came before it.
func (r *reader) endBlock() {
	if r.thought == nil {
		return
	}
	if r.thought.Get("type").Str == "thinking" {
		r.thought.Set("thinking", wire.Quote(r.thinking.String()))
		r.thought.Set("signature", wire.Quote(r.signature.String()))
	}
	before := r.SoFar()
	kept := fmt.Sprintf(`[{"text":%d,"calls":%d,"block":%s}]`, before.Shown, before.Calls, r.thought.String())
	r.AddExtra("thinking", gjson.Parse(kept))
	r.thought = nil
}

// readUsage takes running totals, of which an event may give only some. The API counts cached input apart.
func (r *reader) readUsage(usage gjson.Result) {
	r.fresh = max(r.fresh, int(usage.Get("input_tokens").Int()))
	r.written = max(r.written, int(usage.Get("cache_creation_input_tokens").Int()))
	r.cached = max(r.cached, int(usage.Get("cache_read_input_tokens").Int()))
	r.output = max(r.output, int(usage.Get("output_tokens").Int()))
	input := r.fresh + r.written + r.cached
	r.SetUsage(trace.Usage{Input: input, Output: r.output, Cached: r.cached, Cost: wire.ReportedCost(usage)})
}

func (r *reader) stop(reason string) error {
	r.End(reason)
	if reason == "model_context_window_exceeded" && !r.SoFar().HasText { // a shorter chat can still be tried
		return wire.Error("the model stopped with the reason " + reason)
	}
	return nil
}
