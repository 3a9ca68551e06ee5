package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

const (
	maxReply = 32 << 20
	// A stream wraps every token in a few hundred bytes, so its own limit is higher.
	maxStream = 8 * maxReply
)

func tooLarge() *failure {
	return ownFailure(fmt.Sprintf("the reply is over the limit of %d MiB", maxReply>>20), "set --max-tokens")
}

// An eventReader turns whatever an endpoint sent with a 200 into the tidy stream that go-openai expects:
// one "data:" line of JSON for each event, and nothing else. An error in the stream is a read error.
type eventReader struct {
	io.Closer
	lines *bufio.Scanner
	ready bytes.Buffer
	name  string // of the event being read
	data  []byte // an event that is not yet whole
	stray []byte // lines that are not part of any event
	read  int    // bytes so far
	begun bool   // an event has come
	done  bool   // the endpoint said that the stream is complete
}

func newEventReader(body io.ReadCloser) *eventReader {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReply)
	return &eventReader{Closer: body, lines: lines}
}

func (r *eventReader) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 {
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	return r.ready.Read(p)
}

func (r *eventReader) next() error {
	if r.done {
		return io.EOF
	}
	if !r.lines.Scan() {
		return r.end()
	}
	line := bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\ufeff")))
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	if len(field) > 0 {
		r.read += len(line)
	}
	if r.read > maxStream || len(r.data)+len(r.stray) > maxReply {
		return tooLarge()
	}
	switch string(field) {
	case "": // a blank line or a comment
		if len(line) == 0 {
			return r.dispatch()
		}
	case "id", "retry":
	case "event":
		r.name = string(value)
	case "error": // older llama.cpp
		return parseFailure(value)
	case "data":
		r.done = string(value) == "[DONE]"
		if r.done {
			if len(r.stray) > 0 && (!r.begun || isError(r.stray)) {
				return parseFailure(r.stray)
			}
			return r.dispatch()
		}
		// Some endpoints put no blank line between events.
		r.data = append(r.data, value...)
		if len(r.data) == len(value) && isObject(value) {
			return r.emit()
		}
	default:
		r.stray = append(r.stray, line...)
		r.stray = append(r.stray, '\n')
	}
	return nil
}

// dispatch handles the end of an event.
func (r *eventReader) dispatch() error {
	switch {
	case isObject(r.data):
		return r.emit()
	case r.name != "ping" && !slices.Contains([]string{"", "null", "ping", "keep-alive"}, string(r.data)):
		return parseFailure(r.data)
	}
	r.name = ""
	r.data = r.data[:0]
	return nil
}

func (r *eventReader) emit() error {
	if r.name == "error" || isError(r.data) {
		return parseFailure(r.data)
	}
	// The space after the brace keeps the library from reading `{"error":null` as an error.
	r.ready.WriteString("data: { ")
	r.ready.Write(r.data[1:])
	r.ready.WriteByte('\n')
	r.begun = true
	r.name = ""
	r.data = r.data[:0]
	return nil
}

func (r *eventReader) end() error {
	partialObject := bytes.HasPrefix(r.data, []byte("{")) && !isObject(r.data)
	emptyOrPartialDone := bytes.HasPrefix([]byte("[DONE]"), r.data)
	err := r.lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return tooLarge()
	case err != nil:
		return err
	case !partialObject && !emptyOrPartialDone:
		return r.dispatch()
	case bytes.HasPrefix([]byte("data"), bytes.TrimSpace(r.stray)): // nothing, or a line that had barely begun
		return io.EOF
	}
	// Some endpoints ignore "stream" and send the whole reply as one object.
	if !r.begun && isWholeReply(r.stray) {
		r.done = true
		r.data = rawjson.Compact(string(r.stray))
		return r.emit()
	}
	return parseFailure(r.stray)
}

func isObject(text []byte) bool { return bytes.HasPrefix(text, []byte("{")) && json.Valid(text) }

func isWholeReply(text []byte) bool {
	isList := func(key string) bool { return gjson.GetBytes(text, key).IsArray() }
	return isObject(text) && slices.ContainsFunc([]string{"choices", "output", "content"}, isList)
}

// hasContent tells a real error from the null, {} or "" that some endpoints put in every event.
func hasContent(v gjson.Result) bool {
	return v.Str != "" || (v.Type == gjson.JSON && len(v.Raw) > len("{}"))
}

// isError reports whether event has an error in it, or is only a message with no reply.
func isError(event []byte) bool {
	var hasError, isReply, hasMessage bool
	gjson.ParseBytes(event).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "error":
			hasError = hasError || hasContent(value)
		case "choices":
			hasError = hasError || hasContent(value.Get("0.error"))
			isReply = isReply || value.IsArray()
		case "type", "object":
			hasError = hasError || value.Str == "error"
			isReply = true
		case "message", "msg", "detail":
			hasMessage = hasMessage || value.Str != ""
		}
		return true
	})
	return hasError || (hasMessage && !isReply)
}
