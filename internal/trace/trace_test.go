package trace

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"testing"
)

func TestLine(t *testing.T) {
	clock := regexp.MustCompile(`^\d\d:\d\d:\d\d\.\d{3} `)
	for _, c := range []struct {
		event Event
		want  [3]string // at each detail
	}{
		{Event{Type: Text, Text: "hi"}, [3]string{}},
		{Event{Type: Request, Step: 1, Text: "2 tools"}, [3]string{Full: "T ▶ step 1: 2 tools"}},
		{Event{Type: ToolCall, Tool: "a\x1b", Origin: "local", Arguments: []byte("{}")}, [3]string{"", `⚙ a\u001b {}`, `T ⚙ a\u001b [local] {}`}},
		{Event{Type: ToolResult, Tool: "a", Origin: "local", Text: "o\nk", Millis: 3}, [3]string{Full: "T ✓ a [local] 3 ms o k"}},
		{Event{Type: ToolResult, Tool: "a", Origin: "local", Text: "no", Failed: true}, [3]string{"", "✗ a: no", "T ✗ a [local] no"}},
		{Event{Type: TurnEnd, Step: 2, Millis: 1500, Usage: Usage{Input: 9, Output: 2, Cached: 4}}, [3]string{Full: "T ◆ 2 steps, 1.5 s, 9 tokens in (4 cached), 2 out"}},
		{Event{Type: Guard, Text: "a\n✓ b"}, [3]string{"🛡 a\n  ✓ b", "🛡 a\n  ✓ b", "T 🛡 a\n  ✓ b"}},
		{Event{Type: Error, Text: "a", Hint: "b"}, [3]string{"error: a\nhint: b", "error: a\nhint: b", "error: a\nhint: b"}},
	} {
		for detail, want := range c.want {
			if got := clock.ReplaceAllString(Line(c.event, Detail(detail), false), "T "); got != want {
				t.Errorf("%s at detail %d: got %q, want %q", c.event.Type, detail, got, want)
			}
		}
	}
	if got := Line(Event{Type: Warning}, Notices, true); !strings.HasPrefix(got, "\x1b[") {
		t.Errorf("%q has no colour", got)
	}
}

func TestJSONIsOneSafeLineAnEvent(t *testing.T) {
	sent := Event{Type: ToolCall, Text: "a\r\n\x1b\u009b\u202e", Arguments: []byte("{\n\"n\": 9007199254740993}")}
	var out bytes.Buffer
	var group sync.WaitGroup
	sink := JSON(&out)
	for range 8 {
		group.Go(func() { sink(sent) })
	}
	group.Wait()
	if strings.Count(out.String(), "\n") != 8 || strings.ContainsAny(out.String(), "\r\x1b\u009b\u202e") {
		t.Fatalf("got %q", &out)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var got struct {
			Event
			Version int
		}
		err := json.Unmarshal(line, &got)
		if err != nil || got.Type != ToolCall || got.Text != sent.Text || string(got.Arguments) != `{"n":9007199254740993}` || got.Version != Version {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestProgressShowsItsNumbers(t *testing.T) {
	for want, e := range map[string]Event{
		"progress 41/97": {Done: 41, Total: 97},
		"progress 0.5":   {Done: 0.5},
		"indexing (1/2)": {Done: 1, Total: 2, Text: "indexing"},
	} {
		e.Type = Progress
		if got := Line(e, Full, false); !strings.HasSuffix(got, want) || Line(e, Calls, false) != "" {
			t.Errorf("got %q, want %q, and only in a trace", got, want)
		}
	}
}
