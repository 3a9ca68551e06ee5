package tools

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"agentchat/internal/base/rawjson"
)

// A Passage is another host's request on its way to a server: what travels beside the arguments, and the way back.
// It is in the request's context, since calls, reads, prompts and completions all have one.
type Passage struct {
	Meta     rawjson.Object  // the members of _meta that are for the server
	Can      rawjson.Object  // the host's capabilities
	Answers  json.RawMessage // inputResponses that the host sent unasked
	LogLevel string          // the least severe that the host asked for, if it did
	Shared   bool            // other hosts use the same servers

	// Log takes the params of a server's log message. It must not wait.
	Log func(from *Server, params json.RawMessage)
	// Ask puts a server's requests to the host, and returns the results under the same keys.
	Ask func(ctx context.Context, from *Server, requests rawjson.Object) (rawjson.Object, error)

	// Refusal is set while the server's last answer is a protocol error.
	Refusal atomic.Pointer[Refusal]
}

// A Refusal is a JSON-RPC error, as its server wrote it.
type Refusal struct {
	From  *Server
	Code  int
	Error json.RawMessage
}

type passageKey struct{}

// WithPassage returns a context whose requests to servers carry p.
func WithPassage(ctx context.Context, p *Passage) context.Context {
	return context.WithValue(ctx, passageKey{}, p)
}

// PassageOf returns nil unless ctx is that of another host's request.
func PassageOf(ctx context.Context) *Passage {
	p, _ := ctx.Value(passageKey{}).(*Passage)
	return p
}
