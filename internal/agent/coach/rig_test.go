package coach

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
)

// A rig keeps what a coach made of the latest request, as JSON.
type rig struct {
	coach  Coach
	guided []byte
}

func (r *rig) guide(request loop.Request) {
	request = r.coach.Guide(request)
	var described []string
	for _, tool := range request.Described {
		described = append(described, tool.Name)
	}
	r.guided = rawjson.Encode(map[string]any{
		"schema":    json.RawMessage(request.Constraint.Schema),
		"reminder":  request.Constraint.Reminders[len(request.Messages)-1],
		"described": described,
	})
}

func (r *rig) sent(path string) string { return gjson.GetBytes(r.guided, path).Raw }

func user(content string) *loop.Message { return &loop.Message{Role: loop.User, Text: content} }

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func contains(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
