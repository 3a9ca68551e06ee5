package mcpbridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

const cancelWait = time.Second

// An interceptor sits between the library's client and any transport. It keeps results as the server wrote
// them, tells the server of cancellations, and logs what is sent.
type interceptor struct {
	transport.Interface // the methods that are not intercepted
	conn                *conn
}

type rawKey struct{}

// raw runs one of the library's calls and returns the result untouched. The library would
// rewrite schemas, round integers, and fail a whole result for one block that it does not know.
func raw[Request, Result any](
	ctx context.Context, call func(context.Context, Request) (Result, error), request Request,
) (gjson.Result, error) {
	var result json.RawMessage
	_, err := call(context.WithValue(ctx, rawKey{}, &result), request)
	return gjson.ParseBytes(result), err
}

func (t interceptor) SendRequest(
	ctx context.Context, request transport.JSONRPCRequest,
) (*transport.JSONRPCResponse, error) {
	if strings.HasSuffix(request.Method, "/list") {
		request.Params = withEmptyCursor(request.Params)
	}
	if ctx.Value(skillListKey{}) != nil {
		request = asSkillList(request)
	}
	if about, ok := ctx.Value(taskRequestKey{}).(taskRequest); ok {
		request = about.apply(request)
	}
	if request.Method == string(mcp.MethodInitialize) && mcp.IsModernProtocol(t.conn.server.protocol()) {
		return nil, t.conn.refuseFallback()
	}
	response, err := t.pass(ctx, request)
	if err == nil {
		err = t.conn.server.checkGreeting(request.Method, response)
	}
	if request.Method == string(mcp.MethodServerDiscover) {
		t.conn.probeErr = err
	}
	if err != nil {
		return nil, err
	}
	kept, wanted := ctx.Value(rawKey{}).(*json.RawMessage)
	if !wanted || response.Error != nil || t.needsInput(response.Result) {
		return response, nil
	}
	*kept = response.Result
	response.Result = t.placeholder(request.Method, response.Result)
	return response, nil
}

// lastWordWait is how long the workspace has to end a cancelled call and answer it.
const lastWordWait = 3 * time.Second

// send tells the server if ctx ends first. The workspace then still answers a call, so that an interrupted
// command's output is not lost.
func (t interceptor) send(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	params := map[string]any{"requestId": request.ID}
	if t.conn.server.Spec.Workspace && request.Method == string(mcp.MethodToolsCall) && ctx.Err() == nil {
		params[tools.AnswerKey] = true
		waiting, stop := lingering(ctx, lastWordWait)
		defer stop()
		defer context.AfterFunc(t.conn.life, stop)()
		defer context.AfterFunc(ctx, func() { t.cancel(params) })()
		return t.Interface.SendRequest(waiting, request)
	}
	response, err := t.Interface.SendRequest(ctx, request)
	if err != nil && ctx.Err() != nil && !concernsTask(ctx, request) {
		t.cancel(params)
	}
	return response, err
}

func withEmptyCursor(params any) any {
	fields := rawjson.Members(gjson.ParseBytes(rawjson.Encode(params)))
	if fields.Get("cursor").Str != emptyCursor {
		return params
	}
	fields.Set("cursor", `""`)
	return json.RawMessage(fields.String())
}

// needsInput reports whether result is the server's questions, which the library answers before it retries.
func (t interceptor) needsInput(result json.RawMessage) bool {
	return t.conn.modern.Load() && gjson.GetBytes(result, "resultType").Str == string(mcp.ResultTypeInputRequired)
}

// placeholder returns what the library is given to parse in place of result.
func (t interceptor) placeholder(method string, result json.RawMessage) json.RawMessage {
	if method != string(mcp.MethodToolsList) {
		return json.RawMessage(`{"content":[],"contents":[]}`)
	}
	// Over the newest HTTP it must see the tools whose arguments it copies into headers.
	var listed []string
	if t.conn.pool != nil && t.conn.modern.Load() && bytes.Contains(result, []byte("x-mcp-header")) {
		for _, item := range gjson.GetBytes(result, "tools").Array() {
			var tool mcp.Tool
			if json.Unmarshal([]byte(item.Raw), &tool) != nil {
				continue
			}
			if err := mcp.ValidateParamHeaderAnnotations(&tool); err != nil {
				t.conn.badTools.Store(item.Raw, err)
			} else {
				listed = append(listed, item.Raw)
			}
		}
	}
	return json.RawMessage(`{"tools":[` + strings.Join(listed, ",") + "]}")
}

func (t interceptor) cancel(params map[string]any) {
	if !t.conn.initialized.Load() || t.conn.life.Err() != nil {
		return
	}
	if t.conn.modern.Load() && t.conn.pool != nil { // on the newest HTTP, closing the request is the cancellation
		return
	}
	ctx, stop := context.WithTimeout(t.conn.life, cancelWait)
	defer stop()
	notification := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notification.Method = string(mcp.MethodNotificationCancelled)
	notification.Params.AdditionalFields = params
	_ = t.SendNotification(ctx, notification) // a courtesy; the call is over either way
}

func (t interceptor) SendNotification(ctx context.Context, notification mcp.JSONRPCNotification) error {
	t.conn.server.tap.logSent(notification)
	return t.Interface.SendNotification(ctx, notification)
}

func (t interceptor) SetRequestHandler(library transport.RequestHandler) {
	handle := func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		if answerer := &t.conn.server.answerer; answerer.passes(mcp.MCPMethod(request.Method)) {
			return answerer.passRequest(ctx, request)
		}
		return library(ctx, request)
	}
	t.conn.handleRequest = handle
	inner, ok := t.Interface.(transport.BidirectionalInterface)
	if !ok {
		return
	}
	logged := func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		response, err := handle(ctx, request)
		if err != nil {
			code := mcp.INTERNAL_ERROR
			if !t.conn.server.answerer.serves(mcp.MCPMethod(request.Method)) {
				code = mcp.METHOD_NOT_FOUND
			}
			response = transport.NewJSONRPCErrorResponse(request.ID, code, err.Error(), nil)
		}
		t.conn.server.tap.logSent(response)
		return response, nil
	}
	inner.SetRequestHandler(logged)
}

// SetProtocolVersion also makes the library take any interceptor for HTTP, and so leave cancelling to us.
func (t interceptor) SetProtocolVersion(version string) {
	t.conn.modern.Store(mcp.IsModernProtocol(version))
	if inner, ok := t.Interface.(transport.HTTPConnection); ok {
		inner.SetProtocolVersion(version)
	}
}

// unwrapTransport takes off the library's wrapping, which repeats itself and quotes URLs with their secrets.
func unwrapTransport(err error) error {
	if errors.Is(err, transport.ErrMessageTooLarge) {
		return errTooLarge
	}
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err
	}
	if inner, ok := errors.AsType[*transport.Error](err); ok {
		return inner.Err
	}
	return err
}
