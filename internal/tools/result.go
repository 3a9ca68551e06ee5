package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// A Result is what a call gave. Its JSON form is part of the format of saved chats.
type Result struct {
	Structured json.RawMessage `json:"structured,omitempty"`
	Text       string          `json:"text,omitempty"` // what Structured does not already say
	Images     []Image         `json:"images,omitempty"`
	Caution    string          `json:"caution,omitempty"` // the guard's word to the model about the rest
	Advice     string          `json:"advice,omitempty"`  // agentchat's word to the model on what to do next
	Failed     bool            `json:"failed,omitempty"`
	Partial    bool            `json:"partial,omitempty"` // Text is only the two ends of what the tool gave
	HeldAs     string          `json:"heldAs,omitempty"`  // the id under which a partial result is kept whole

	// Plain says that Text tells all that Structured does. Once the result is served, a model gets only Text,
	// and a program gets Structured, with Note for its text.
	Plain bool   `json:"-"`
	Note  string `json:"-"` // what a Plain result's Text says besides, such as why it failed

	// Standing follows the rest, and outlasts it.
	Standing []Standing `json:"standing,omitempty"`

	// Seen says which files it shows the model.
	Seen []Sighting `json:"seen,omitempty"`

	// Diff is what the call did to a file, as a diff.Patch. It is for the user, and never sent to the model.
	Diff string `json:"diff,omitempty"`

	// Raw is the server's whole result, if the Caller keeps that. Rewrite changes it too, but it is never shortened.
	Raw json.RawMessage `json:"-"`

	// Took is the time that a write's tool took, without any question before it.
	Took time.Duration `json:"-"`

	Outcome  Outcome `json:"-"` // of a failure
	Refused  bool    `json:"-"` // the guard stopped the call, and has told the user why
	Declined bool    `json:"-"` // it was the user who said no
}

// PlainKey marks a Plain result in the protocol's _meta. Its value is the Note.
const PlainKey = "agentchat/plain"

// AnswerKey in the params of a cancellation asks our own server to answer the call with what it has.
const AnswerKey = "agentchat/answer"

// A Sighting is a part of a file's text that the model was shown, or wrote. See package seen.
type Sighting struct {
	Path    string `json:"path"`
	Digest  string `json:"digest"` // of the whole file at the time
	From    int    `json:"from,omitempty"`
	To      int    `json:"to"`
	Ends    bool   `json:"ends,omitempty"` // To is the end of the text
	Written bool   `json:"written,omitempty"`
	Server  string `json:"server,omitempty"` // the identity of the one that can undo the masks in it, if it has any
	HeldAs  string `json:"heldAs,omitempty"` // the held result that goes on from it
	Source  string `json:"source,omitempty"` // the identity of that result's server
}

// An Outcome is what is known about the effect of a call that failed.
type Outcome int

// The outcomes.
const (
	Answered Outcome = iota // the tool itself reported the failure
	NotSent                 // it was not sent, and another try would fare no better
	Unknown                 // it may have taken effect
)

// WithOutcome returns r with its Outcome set.
func (r Result) WithOutcome(outcome Outcome) Result {
	r.Outcome = outcome
	return r
}

// An Image is a picture that a result brought, saved in a file.
type Image struct {
	Path string `json:"path"`
	MIME string `json:"mime"`
}

// Failf returns a failed Result.
func Failf(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

// Data returns a Result that holds v as structured content.
func Data(v any) Result { return Result{Structured: rawjson.Encode(v)} }

// String returns all of r that is text, one part to a line.
func (r Result) String() string {
	var parts []string
	for _, part := range []string{r.Caution, string(r.Structured), r.Text, r.Advice, r.standingText()} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "\n")
}

// Rewrite returns r with its text and its JSON passed through change, which must keep JSON valid.
func (r Result) Rewrite(change func(string) string) Result {
	r.Text = change(r.Text)
	r.Standing = rewriteStanding(r.Standing, change)
	if r.Structured != nil {
		r.Structured = json.RawMessage(change(string(r.Structured)))
	}
	if r.Raw != nil {
		r.Raw = json.RawMessage(rewriteRaw(string(r.Raw), change))
	}
	return r
}

// Unwrapped returns r as the model reads it: structured content that only wraps a text becomes that text.
func (r Result) Unwrapped() Result {
	text, wraps := wrappedText(gjson.ParseBytes(r.Structured))
	if !wraps {
		return r
	}
	if text != "" && r.Text != "" {
		text += "\n"
	}
	r.Structured = nil
	r.Text = text + r.Text
	return r
}

// wrappedText takes only keys that say nothing themselves: in {"status": "shipped"} the key is half the answer.
func wrappedText(structured gjson.Result) (text string, wraps bool) {
	if !structured.IsObject() {
		return "", false
	}
	members := rawjson.Members(structured)
	if len(members) != 1 || !slices.Contains([]string{"content", "result", "text", "output"}, members[0].Key) {
		return "", false
	}
	value := structured.Get(members[0].Key)
	if value.IsArray() && value.Get("#").Int() == 1 { // some servers repeat their one content block
		block := value.Get("0")
		if block.Get("type").Str == "text" && len(block.Map()) == 2 {
			value = block.Get("text")
		}
	}
	return value.Str, value.Type == gjson.String
}

// Size is how many bytes of text the model reads of r.
func (r Result) Size() int {
	r = r.Unwrapped()
	return len(r.Caution) + len(r.Structured) + len(r.Text) + len(r.Advice) + len(r.standingText())
}

// SplitStructured reads text that an earlier release stored without its parts: structured content was one line
// before any text. Lines of JSON throughout are text.
func SplitStructured(stored string) (structured json.RawMessage, text string) {
	first, rest, hasMore := strings.Cut(stored, "\n")
	second, _, _ := strings.Cut(rest, "\n")
	isCompact := rawjson.IsObject(first) && string(rawjson.Compact(first)) == first
	if !isCompact || rawjson.IsObject(second) || hasMore && rest == "" {
		return nil, stored
	}
	return json.RawMessage(first), rest
}
