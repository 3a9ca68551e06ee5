package mcpbridge

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// A shortcut takes results past the library's stdio transport, which would decode and copy each several times.
// The library gets an empty result in its place, and so still pairs replies with requests.
type shortcut struct {
	transport.BidirectionalInterface
	waiting *awaited
}

// awaited maps the id of each request in flight, as JSON, to the channel for its result.
type awaited struct{ sync.Map }

func (s shortcut) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	id := fmt.Sprint(r.ID.Value())
	result := make(chan json.RawMessage, 1)
	s.waiting.Store(id, result)
	defer s.waiting.Delete(id)
	response, err := s.BidirectionalInterface.SendRequest(ctx, r)
	if err == nil && len(result) > 0 {
		response.Result = <-result
	}
	return response, err
}

// divert hands over the result in line, and returns what the library is to read. For any other line it returns nil.
func (a *awaited) divert(line []byte) (standIn []byte) {
	fields := rawjson.Members(gjson.ParseBytes(line))
	id := fields.Get("id")
	result := fields.Get("result")
	isPlain := len(fields) == 3 && fields.Get("jsonrpc").Str == "2.0" && id.Type == gjson.Number && result.IsObject()
	if !isPlain || !rawjson.Valid(line) {
		return nil
	}
	waiter, found := a.LoadAndDelete(id.Raw)
	if !found {
		return nil
	}
	waiter.(chan json.RawMessage) <- json.RawMessage(result.Raw)
	return []byte(`{"jsonrpc":"2.0","id":` + id.Raw + `,"result":{}}` + "\n")
}
