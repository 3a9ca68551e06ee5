package coach

import (
	"strings"

	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

// ownMarks are the tags and notes that we put around results and files. A small model copies them into its answer.
var ownMarks = textutil.Pattern(
	`<(?:result tool|file path|folder path)=(?:"[^"\n]*"|'[^'\n]*')>\n?|\n</(?:result|file|folder)>|` +
		` ?\[Changed on disk so far: [^\]\n]*\]\.?`)

// resultMark is our tag, or what a small model makes of it when it means "that text".
var resultMark = textutil.Pattern(`<result tool=|^[<\[]result\b[^\n]*[>\]]$`)

// longestMark is how much of a streaming answer may wait to be seen as a mark.
const longestMark = 200

func withoutMarks(text string) string { return ownMarks().ReplaceAllString(text, "") }

// A markFilter takes our marks out of the text events of a reply.
type markFilter struct {
	events trace.Sink
	held   string
}

func (f *markFilter) show(event trace.Event) {
	if event.Type != trace.Text {
		f.flush()
		f.events(event)
		return
	}
	f.held += event.Text
	if len(f.held) > longestMark || !mayEndInMark(f.held) {
		f.flush()
	}
}

func mayEndInMark(text string) bool {
	return strings.LastIndexByte(text, '<') > strings.LastIndexByte(text, '>') ||
		strings.LastIndexByte(text, '[') > strings.LastIndexByte(text, ']') ||
		strings.HasSuffix(text, "\n") || strings.HasSuffix(text, ">")
}

func (f *markFilter) flush() {
	if text := withoutMarks(f.held); text != "" {
		f.events(trace.Event{Type: trace.Text, Text: text})
	}
	f.held = ""
}
