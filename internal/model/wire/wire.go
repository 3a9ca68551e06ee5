// Package wire is the seam between the model client and a provider's API. An API turns a request into bytes, and a
// stream into a reply. Retries, repairs, caching, keys and limits are the client's, and the same for every API.
package wire

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

// An API is one way to speak to a model. It keeps no state.
type API interface {
	// Path follows the base URL.
	Path() string
	// Authorize puts the key in a request's header.
	Authorize(header http.Header, key string)
	// Head returns a request's fields but for tools and messages, and how the list of messages opens.
	Head(Options) (fields rawjson.Object, list string)
	// Tool returns the JSON of a tool that has this name, description and parameters.
	Tool(function rawjson.Object) string
	// ToolChoice returns the JSON that forces a call of tool or, if that is "", of mode: auto, none or required.
	ToolChoice(mode, tool string) string
	// Message returns the items of the list that stand for one message. The client encodes them once, and keeps that.
	Message(Message) []any
	// Open starts a request.
	Open(context.Context, Connection) (Stream, error)
	// Reader returns what adds each event of one stream to reply. It reports the endpoint's errors as an Error.
	Reader(reply Reply, options Options) func(event []byte) error
}

// A Preloader is an API whose local servers keep the prompts that they have read.
type Preloader interface {
	// OneToken returns the field that asks for the shortest reply.
	OneToken() rawjson.Member
}

// A Grouper is an API that takes all the results of one reply, with their images, as one item.
type Grouper interface {
	Results([]Message) any
}

// Bounded is an API that demands a limit on the length of a reply.
type Bounded interface {
	DefaultMaxTokens() int
}

// A Lister is an API whose list of models takes more than the key.
type Lister interface {
	PrepareList(*http.Request)
}

// Options are what a request asks for. What is unset is not sent.
type Options struct {
	Model, System   string
	MaxTokens       int
	ReasoningEffort string
	Schema          string // the JSON schema that the reply is held to
	ForcesCall      bool   // the tool choice demands a call
	CacheMarks      bool   // the system prompt gets one

	// What the endpoint has refused. An API that never sends it ignores that.
	NoUsage     bool // a request for token counts
	NoMaxTokens bool // the field of that name
	NoReasoning bool // its own reasoning, sent back
	NoEffort    bool // a level of effort, where a budget of tokens can stand in
}

// A Message is a loop.Message as one endpoint may see it.
type Message struct {
	Role      loop.Role
	Content   string
	ImageURLs []string
	Calls     []loop.Call
	CallID    string
	Extra     json.RawMessage // what Reply.AddExtra was given, if this endpoint wrote the message

	Failed      bool   // it is the result of a call that failed
	Markable    bool   // it needs a shape that takes a cache mark, whether it has one now or not
	OmitContent bool   // send null, not ""
	Reasoning   string // to send if Extra has none
}

// A Connection reaches an endpoint.
type Connection struct {
	BaseURL string
	// Do adds the key and the body to a request, and sends it. The response has one "data:" line for each event.
	Do Doer
}

// A Doer lets a function stand in for an HTTP client.
type Doer func(*http.Request) (*http.Response, error)

// Do calls d.
func (d Doer) Do(request *http.Request) (*http.Response, error) { return d(request) }

// A Stream gives the JSON of each event, and then io.EOF.
type Stream interface {
	RecvRaw() ([]byte, error)
	Close() error
}

// A Reply takes the parts of a model's reply as they come.
type Reply interface {
	AddText(string)
	AddReasoning(string)
	AddCall(CallDelta)
	// AddExtra keeps what the endpoint may want back, such as signed reasoning. Pieces of text or of a list are joined.
	AddExtra(key string, value gjson.Result)
	SetUsage(trace.Usage)
	// End notes the endpoint's reason for stopping, such as "stop", "length" or "content_filter".
	End(reason string)
	SoFar() Received
}

// Received is how much of a reply has come.
type Received struct {
	HasText bool
	Shown   int // bytes of text, without leading reasoning
	Calls   int
}

// NoIndex is the index of a CallDelta that has none.
const NoIndex = -1

// A CallDelta is part of a streamed call. Any of its fields may be missing or repeated.
type CallDelta struct {
	Index          int
	ID, Name, Args string
	Extra          json.RawMessage
}

// An Error is a failure inside a stream, in the endpoint's JSON or in words.
type Error string

func (e Error) Error() string { return string(e) }
