package mcpbridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

const maxTaskQuestions = 100

// provideInput answers each of the task's questions once, however many polls repeat it.
func (t *task) provideInput(ctx context.Context, state gjson.Result) error {
	if !t.extension {
		t.fetch(ctx)
		return nil
	}
	var responses rawjson.Object
	for _, question := range rawjson.Members(state.Get("inputRequests")) {
		if t.answered[question.Key] {
			continue
		}
		if len(t.answered) == maxTaskQuestions {
			return taskLost("the task asked more than %d questions", maxTaskQuestions)
		}
		t.answered[question.Key] = true
		response, err := t.conn.answer(ctx, question.Raw)
		if err != nil {
			return taskLost("the task's question could not be answered: %v", err)
		}
		responses.Set(question.Key, string(response))
	}
	if len(responses) == 0 {
		return nil
	}
	_, err := t.send(ctx, "tasks/update", json.RawMessage(responses.String()))
	return t.lost(err)
}

// answer treats a task's question as if the server had sent it as a request.
func (c *conn) answer(ctx context.Context, question string) (json.RawMessage, error) {
	request := transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, Method: gjson.Get(question, "method").Str}
	if !c.server.answerer.serves(mcp.MCPMethod(request.Method)) {
		return nil, fmt.Errorf("%q is not offered to it", request.Method)
	}
	if params := gjson.Get(question, "params"); params.Exists() {
		request.Params = json.RawMessage(params.Raw)
	}
	response, err := c.handleRequest(ctx, request)
	if err != nil {
		return nil, err
	}
	if response.Error != nil {
		return nil, errors.New(response.Error.Message)
	}
	return response.Result, nil
}

// A taskRequest turns the library's tasks/get into any request about a task.
// The library has neither tasks/update nor the header that routes these.
type taskRequest struct {
	method    string
	id        string
	responses json.RawMessage
}

type taskRequestKey struct{}

func (r taskRequest) apply(request transport.JSONRPCRequest) transport.JSONRPCRequest {
	request.Method = r.method
	if r.responses != nil {
		params := rawjson.Members(gjson.ParseBytes(rawjson.Encode(request.Params)))
		params.Set("inputResponses", string(r.responses))
		request.Params = json.RawMessage(params.String())
	}
	if request.Header.Get(mcp.HeaderMethod) != "" {
		name, _ := mcp.EncodeHeaderValue(r.id) // any string can be encoded
		request.Header.Set(mcp.HeaderMethod, r.method)
		request.Header.Set(mcp.HeaderName, name)
	}
	return request
}

// concernsTask reports whether request is one that tasks/cancel ends, and a notification must not.
func concernsTask(ctx context.Context, request transport.JSONRPCRequest) bool {
	if passed, ok := request.Params.(map[string]json.RawMessage); ok && passed["task"] != nil {
		return true
	}
	params, isCall := request.Params.(mcp.CallToolParams)
	return ctx.Value(taskRequestKey{}) != nil || isCall && params.Task != nil
}
