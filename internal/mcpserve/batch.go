package mcpserve

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

const (
	batchRevision = "2025-03-26" // the only one that has JSON-RPC batches
	maxBatch      = 100          // all its answers are held until the last is ready

	noBatches = "only MCP " + batchRevision + " has batches; send one message at a time"
)

func isBatch(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) && json.Valid(body)
}

// splitBatch returns the messages of a batch from a client of that revision, or else the answer that refuses it.
func splitBatch(body []byte, revision string) (messages [][]byte, refused mcp.JSONRPCMessage) {
	if revision != batchRevision {
		return nil, invalidRequest(nil, noBatches)
	}
	gjson.ParseBytes(body).ForEach(func(_, item gjson.Result) bool {
		messages = append(messages, []byte(item.Raw))
		return len(messages) <= maxBatch
	})
	if len(messages) == 0 || len(messages) > maxBatch {
		return nil, invalidRequest(nil, fmt.Sprintf("a batch holds from 1 to %d messages", maxBatch))
	}
	return messages, nil
}

// refuseInBatch returns the answer to a message that a batch may not hold, and otherwise nil.
func refuseInBatch(message []byte) mcp.JSONRPCMessage {
	if !bytes.HasPrefix(message, []byte("{")) {
		return invalidRequest(nil, "each message of a batch must be an object")
	}
	method := mcp.MCPMethod(gjson.GetBytes(message, "method").Str)
	if method == mcp.MethodInitialize || method == mcp.MethodSubscriptionsListen {
		return invalidRequest(message, string(method)+" cannot be part of a batch")
	}
	return nil
}

// invalidRequest answers message, which may be nil or cut short.
func invalidRequest(message []byte, reason string) mcp.JSONRPCError {
	var id mcp.RequestId
	_ = json.Unmarshal([]byte(gjson.GetBytes(message, "id").Raw), &id) // else it is null
	return mcp.NewJSONRPCError(id, mcp.INVALID_REQUEST, reason, nil)
}

// A replyFunc is called once for a message: with its answer, or with nil if it gets none.
type replyFunc func(answer any)

// receiveBatch gives each message to receive as if it had come alone. Once all have their reply,
// done gets the answers as one list, or nil if there are none.
func receiveBatch(messages [][]byte, receive func([]byte, replyFunc), done replyFunc) {
	answers := make([]any, len(messages))
	var replied atomic.Int32
	for i, message := range messages {
		collect := func(answer any) {
			answers[i] = answer
			if int(replied.Add(1)) < len(messages) {
				return
			}
			if list := slices.DeleteFunc(answers, func(answer any) bool { return answer == nil }); len(list) > 0 {
				done(list)
			} else {
				done(nil)
			}
		}
		if refused := refuseInBatch(message); refused != nil {
			collect(refused)
		} else {
			receive(message, collect)
		}
	}
}

// batch serves each message in turn as a request of its own, so that all the library's checks apply.
func (g *gate) batch(w http.ResponseWriter, r *http.Request, body []byte) {
	revision := r.Header.Get("Mcp-Protocol-Version")
	if revision == "" {
		revision = batchRevision // later revisions must send the header
	}
	messages, refused := splitBatch(body, revision)
	if refused != nil {
		reply(w, http.StatusBadRequest, refused)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), answerWait)
	defer cancel()
	var forbidden []byte // for its Host, which all the messages share
	receive := func(message []byte, collect replyFunc) {
		single := r.Clone(context.WithValue(ctx, heldKey{}, true))
		single.Body = io.NopCloser(bytes.NewReader(message))
		response := &heldResponse{header: http.Header{}}
		g.route(response, single, message)
		if response.status == http.StatusForbidden {
			forbidden = bytes.TrimSpace(response.body.Bytes())
		}
		collect(response.answerTo(message))
	}
	receiveBatch(messages, receive, func(answers any) {
		switch {
		case forbidden != nil:
			http.Error(w, string(forbidden), http.StatusForbidden)
		case answers == nil:
			w.WriteHeader(http.StatusAccepted)
		default:
			reply(w, http.StatusOK, answers)
		}
	})
}

// heldKey marks the context of a request that goes to a heldResponse, which has no room for notifications.
type heldKey struct{}

// A heldResponse keeps the answer to one message of a batch.
type heldResponse struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (h *heldResponse) Header() http.Header         { return h.header }
func (h *heldResponse) WriteHeader(status int)      { h.status = status }
func (h *heldResponse) Write(p []byte) (int, error) { return h.body.Write(p) }

func (h *heldResponse) answerTo(message []byte) any {
	switch answer := bytes.TrimSpace(h.body.Bytes()); {
	case json.Valid(answer):
		return json.RawMessage(answer)
	case len(answer) > 0:
		return invalidRequest(message, string(answer))
	}
	return nil
}
