package mcpbridge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// inspectBody has each message of an HTTP response inspected, and takes apart the batches
// that 2025-03-26 allows and the library does not read.
func (w *wireTap) inspectBody(response *http.Response) error {
	body := response.Body
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch kind {
	case "text/event-stream":
		response.Body = readCloser{&eventReader{tap: w, from: bufio.NewReader(body)}, body}
	case "application/json":
		data, err := io.ReadAll(io.LimitReader(body, maxMessage+1))
		_ = body.Close()
		if err != nil {
			return err
		}
		if len(data) > maxMessage {
			return errTooLarge
		}
		w.logReceived(data)
		data = w.inspect(data)
		if isBatch(data) {
			response.Header.Set("Content-Type", "text/event-stream")
			data = batchEvents(nil, data)
		}
		response.Body = io.NopCloser(bytes.NewReader(data))
	}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

func isBatch(data []byte) bool {
	inside, isList := bytes.CutPrefix(bytes.TrimSpace(data), []byte("["))
	return isList && isMessage(bytes.TrimSpace(inside)) && json.Valid(data)
}

// batchEvents returns an event for each message of batch. Replies go last, since the library stops reading at one.
func batchEvents(fields, batch []byte) []byte {
	var others, replies []byte
	for _, item := range gjson.ParseBytes(batch).Array() {
		message := rawjson.Compact(item.Raw)
		if isReply(message) {
			replies = fmt.Appendf(replies, "data: %s\n\n", message)
		} else {
			others = fmt.Appendf(others, "data: %s\n\n", message)
		}
	}
	return bytes.Join([][]byte{fields, others, replies}, nil)
}

// An eventReader passes on a stream of server-sent events, one whole event at a time.
type eventReader struct {
	tap   *wireTap
	from  *bufio.Reader
	ready []byte
	err   error
}

func (r *eventReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.ready, r.err = r.next()
		if r.err == nil || errors.Is(r.err, io.EOF) {
			r.ready = r.rewrite(r.ready)
		}
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// next reads up to a blank line. It stops early at an event so large that the library will refuse it.
func (r *eventReader) next() (event []byte, _ error) {
	lineStart := 0
	for len(event) <= maxMessage {
		part, err := r.from.ReadSlice('\n')
		event = append(event, part...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil || len(bytes.TrimSpace(event[lineStart:])) == 0 {
			return event, err
		}
		lineStart = len(event)
	}
	return event, nil
}

// isEndpointEvent reports whether an event gives the older transport's URL, which may hold a secret.
func isEndpointEvent(fields []byte) bool {
	return bytes.Contains(fields, []byte("event: endpoint")) || bytes.Contains(fields, []byte("event:endpoint"))
}

func (r *eventReader) rewrite(event []byte) []byte {
	var fields, data []byte
	for line := range bytes.Lines(event) {
		if part, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(data, part...)
		} else if len(bytes.TrimSpace(line)) > 0 {
			fields = append(fields, line...)
		}
	}
	if !isEndpointEvent(fields) {
		r.tap.logReceived(bytes.TrimPrefix(data, []byte(" ")))
	}
	message := r.tap.inspect(data)
	switch {
	case isBatch(message):
		return batchEvents(fields, message)
	case !bytes.Equal(message, data):
		return fmt.Appendf(fields, "data: %s\n\n", message)
	}
	return event
}
