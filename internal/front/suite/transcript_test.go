package suite

import (
	"encoding/json"
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/trace"
)

func TestTranscriptKeepsEachTurnWithoutSecrets(t *testing.T) {
	o := &observer{show: trace.Discard}
	o.event(trace.Event{Type: trace.ToolCall, Tool: "write", Arguments: json.RawMessage(`{"text":"hunter2"}`)})
	o.event(trace.Event{Type: trace.Note, Text: "changed: hunter2"})
	o.answered("Save hunter2", "Saved hunter2")
	o.answered("Thanks", "Welcome")

	hide := keeper{strings.NewReplacer("hunter2", "X").Replace}
	got := string(rawjson.Encode(newTranscript(1, o.observation().Turns, hide)))
	want := `{"run":1,"turns":[{"prompt":"Save X",` +
		`"calls":[{"tool":"write","args":{"text":"X"},"result":null,"failed":false}],` +
		`"notes":[{"type":"note","text":"changed: X"}],"answer":"Saved X"},{"prompt":"Thanks","answer":"Welcome"}]}`
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
