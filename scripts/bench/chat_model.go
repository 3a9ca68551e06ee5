package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

const (
	cachedPrice  = 0.1
	callsPerTurn = 2
)

// A bill counts bytes at the full price, as a provider with a prompt cache would count tokens.
type bill struct {
	total     float64
	afterTurn []float64
	requests  int
	tools     int // listed in the last request
	lost      int // requests that did not extend the one before
	last      []byte
}

// add prices a request. A cache reads the tools first, and then the messages, which start with the system prompt.
func (b *bill) add(request gjson.Result) {
	prompt := bytes.Clone(rawjson.Compact(request.Get("tools").Raw))
	prompt = append(prompt, rawjson.Compact(request.Get("messages").Raw)...)
	prompt = bytes.TrimSuffix(prompt, []byte("]"))
	cached := 0
	for cached < min(len(prompt), len(b.last)) && prompt[cached] == b.last[cached] {
		cached++
	}
	if cached < len(b.last) {
		b.lost++
	}
	b.total += cachedPrice*float64(cached) + float64(len(prompt)-cached)
	b.requests++
	b.tools = int(request.Get("tools.#").Int())
	b.last = prompt
}

// A chatModel reads two sheets of the ledger for each message, and then answers.
type chatModel struct {
	messages []string
	answered chan struct{} // gets a value at the end of each turn
	fail     func(error)

	mu       sync.Mutex
	bill     bill
	sheets   int  // asked for so far
	searched bool // the last reply was a search
}

func newChatModel(messages []string, fail func(error)) *chatModel {
	return &chatModel{messages: messages, answered: make(chan struct{}, len(messages)), fail: fail}
}

func (m *chatModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut request fails the checks
	m.mu.Lock()
	defer m.mu.Unlock()
	request := gjson.ParseBytes(body)
	delta := object{"content": "Done."}
	// A request without tools is an aside, such as for a title. It is free, for every program.
	if request.Get("tools.0").Exists() {
		var err error
		delta, err = m.reply(request)
		if err != nil {
			m.fail(err)
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
	}
	finish := "stop"
	if delta["tool_calls"] != nil {
		finish = "tool_calls"
	}
	delta["role"] = "assistant"
	w.Header().Set("Content-Type", "text/event-stream")
	for _, choice := range []object{{"delta": delta}, {"delta": object{}, "finish_reason": finish}} {
		choice["index"] = 0
		fmt.Fprintf(w, "data: %s\n\n", rawjson.Encode(object{"choices": []object{choice}}))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (m *chatModel) reply(request gjson.Result) (object, error) {
	turn := len(m.bill.afterTurn)
	said := request.Get("messages").Raw
	switch {
	case turn == len(m.messages) || !strings.Contains(said, m.messages[turn]):
		return nil, errors.New("a request came without the turn's message")
	case m.sheets > turn*callsPerTurn && !hasSheet(request, m.sheets):
		return nil, fmt.Errorf("sheet %d did not come back whole", m.sheets)
	}
	m.bill.add(request)
	if m.sheets < (turn+1)*callsPerTurn {
		return m.readSheet(request)
	}
	m.bill.afterTurn = append(m.bill.afterTurn, m.bill.total)
	m.answered <- struct{}{}
	return object{"content": "Done."}, nil
}

func hasSheet(request gjson.Result, sheet int) bool {
	for _, result := range request.Get(`messages.#(role=="tool")#.content`).Array() {
		if strings.Contains(result.Raw, fmt.Sprintf(`echo:{\"sheet\":%d}`, sheet)) {
			return len(result.String()) >= resultBytes
		}
	}
	return false
}

// readSheet calls the tool directly if it is listed, and through call_tool if the chat has described it.
// Otherwise it searches first, as a real model would have to.
func (m *chatModel) readSheet(request gjson.Result) (object, error) {
	const described = "books__read_ledger"
	name := request.Get(`tools.#(function.name%"*read_ledger").function.name`).Str
	args := object{"sheet": m.sheets + 1}
	switch {
	case name != "":
	case strings.Contains(request.Get("messages").Raw, described):
		name = "call_tool"
		args = object{"name": described, "arguments": args}
	case m.searched || !request.Get(`tools.#(function.name=="find_tools")`).Exists():
		return nil, errors.New("the ledger's tool was not offered")
	default:
		m.searched = true
		return m.call("find_tools", object{"query": "read a sheet of the ledger"}), nil
	}
	m.searched = false
	m.sheets++
	return m.call(name, args), nil
}

func (m *chatModel) call(name string, args object) object {
	function := object{"name": name, "arguments": string(rawjson.Encode(args))}
	id := fmt.Sprint("call_", m.bill.requests)
	return object{"tool_calls": []object{{"index": 0, "id": id, "type": "function", "function": function}}}
}
