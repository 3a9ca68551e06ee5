// Package trace defines the events of a run, and renders them as lines or as JSON.
package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"agentchat/internal/base/diff"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// Version is the format of the JSON events. New types and fields do not change it.
const Version = 1

// A Kind is an event's "type".
type Kind string

// The kinds of event. docs/scripting.md lists the fields of each.
const (
	Request    Kind = "request"
	Text       Kind = "text"
	Reasoning  Kind = "reasoning"
	Retry      Kind = "retry"
	Repair     Kind = "repair"
	ToolCall   Kind = "tool_call"
	ToolResult Kind = "tool_result"
	Progress   Kind = "progress"
	Log        Kind = "log"
	Stderr     Kind = "stderr"
	Guard      Kind = "guard"
	Note       Kind = "note"
	Warning    Kind = "warning"
	Error      Kind = "error"
	TurnEnd    Kind = "turn_end"
	Result     Kind = "result"
)

// An Event is one thing that happened.
type Event struct {
	Type      Kind            `json:"type"`
	Step      int             `json:"step,omitempty"`
	ID        string          `json:"id,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Origin    string          `json:"origin,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Text      string          `json:"text"`
	Hint      string          `json:"hint,omitempty"`
	Failed    bool            `json:"failed,omitempty"`
	Refused   bool            `json:"refused,omitempty"` // a guard event has said why
	Millis    int64           `json:"ms,omitempty"`
	Done      float64         `json:"done,omitempty"`
	Total     float64         `json:"total,omitempty"`
	Usage     Usage           `json:"usage,omitzero"`
	Number    int             `json:"-"` // of a call, among those of its chat
	Chat      string          `json:"chat,omitempty"`

	// These are for the screen alone, and hold no secrets.
	Workspace string        `json:"-"` // the tool's own name, if its server is our workspace
	Output    string        `json:"-"` // all of a command's result, also what the model is not given
	Diff      diff.Patch    `json:"-"`
	Took      time.Duration `json:"-"` // without the wait for an answer to a question
}

// Usage counts tokens, as the endpoint reported them. Cached is part of Input.
type Usage struct {
	Input  int      `json:"input"`
	Output int      `json:"output"`
	Cached int      `json:"cached"`
	Cost   *float64 `json:"cost,omitempty"` // in dollars; nil if unknown
}

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	sum := Usage{u.Input + v.Input, u.Output + v.Output, u.Cached + v.Cached, cmp.Or(u.Cost, v.Cost)}
	if u.Cost != nil && v.Cost != nil {
		const precision = 1e12 // so that 0.1 and 0.2 make 0.3
		sum.Cost = new(math.Round((*u.Cost+*v.Cost)*precision) / precision)
	}
	return sum
}

func (u Usage) String() string {
	if u == (Usage{}) {
		return "tokens not reported"
	}
	tokens := fmt.Sprintf("%d tokens in (%d cached), %d out", u.Input, u.Cached, u.Output)
	switch {
	case u.Cost == nil:
		return tokens
	case *u.Cost > 0 && *u.Cost < 0.001:
		return fmt.Sprintf("%s, $%.6f", tokens, *u.Cost)
	}
	return fmt.Sprintf("%s, $%.4f", tokens, *u.Cost)
}

// A Sink receives events, from any goroutine.
type Sink func(Event)

// Discard is the Sink for work that the user need not see.
func Discard(Event) {}

// Sayf sends an event that is only text.
func (s Sink) Sayf(kind Kind, format string, args ...any) {
	s(Event{Type: kind, Text: fmt.Sprintf(format, args...)})
}

// Report sends err, with its hint, as a Warning or an Error.
func (s Sink) Report(kind Kind, err error) {
	s(Event{Type: kind, Text: err.Error(), Hint: fault.Hint(err)})
}

// Once returns a Sink that passes each text on to s only the first time.
func (s Sink) Once() Sink {
	var seen sync.Map
	return func(e Event) {
		if _, repeated := seen.LoadOrStore(e.Text, true); !repeated {
			s(e)
		}
	}
}

// JSON returns a Sink that writes each event to w as one line.
func JSON(w io.Writer) Sink {
	var mu sync.Mutex
	return func(e Event) {
		line := rawjson.Encode(struct {
			Event
			Time    time.Time `json:"time"`
			Version int       `json:"version"`
		}{e, time.Now(), Version})
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.WriteString(w, textutil.Safe(string(line))+"\n")
	}
}
