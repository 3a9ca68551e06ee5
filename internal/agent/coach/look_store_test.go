package coach

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

func TestASmallStoreIsShownOnce(t *testing.T) {
	all := tool("all", tools.Hints{ReadOnly: true}, `{}`)
	all.Definition = []byte(`{}`)
	held := `{"notes":[]}`
	looker := Looker{
		Others: []*tools.Tool{all, tool("add", tools.Hints{}, `{}`)},
		Call: func(context.Context, *tools.Tool, json.RawMessage) (tools.Result, bool) {
			return tools.Result{Text: held}, true
		},
	}
	look := func(text string) int {
		held = text
		shown := looker.lookInStores(t.Context())
		looker.Messages = append(looker.Messages, &loop.Message{Role: loop.User, Attachments: shown})
		return len(shown)
	}
	equal(t, look(`{"notes":[]}`), 0)
	equal(t, look(`{"notes":["locker 386"]}`), 1)
	contains(t, withLooksFirst(looker.Messages)[1].Text, "s holds:", "locker 386")
	equal(t, look(`{"notes":["locker 386"]}`), 0)
	equal(t, look(strings.Repeat("x", maxStoreBytes+1)), 0)
	equal(t, look(`{"notes":[]}`), 1)
	all.OpenWorld = true
	equal(t, look(`{"notes":["from outside"]}`), 0)
}
