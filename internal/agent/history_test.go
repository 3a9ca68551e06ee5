package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/config"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

func TestASteeredTurnIsOneTurn(t *testing.T) {
	host, _ := startDesks(t, Options{})
	u := newUser(t, host, serveParrot(t), "ann", "y")
	waiting := []Input{{Text: "only"}, {Text: "herons"}}
	u.SteerWith(func(context.Context) []Input {
		taken := waiting
		waiting = nil
		return taken
	})
	u.say(`getOrderStatus {"orderId":"A-1024"}`, "only\nherons")
	if err := u.Retry(t.Context()); err != nil || u.answer.Load() != "only\nherons" || u.Status().Messages != 3 {
		t.Errorf("the retry gave %v and %q", err, u.answer.Load())
	}
	if _, _, err := u.Undo(t.Context()); err != nil || u.Status().Messages != 0 {
		t.Errorf("the undo gave %v and left %d messages", err, u.Status().Messages)
	}
}

func TestResultsCanBeSeenAndTaken(t *testing.T) {
	host, _ := startDesks(t, Options{})
	for _, noSave := range []bool{false, true} {
		u := newUser(t, host, serveParrot(t), "ann", "y")
		u.options.NoSave = noSave
		u.NewChat()
		_, showErr := u.History.Show(0)
		_, copyErr := u.History.LastAnswer()
		if showErr == nil || copyErr == nil {
			t.Errorf("an empty chat gave %v and %v", showErr, copyErr)
		}
		large := strings.Repeat("heron ", 1000)
		call := loop.Call{ID: "a", Name: "count", Args: []byte("{}")}
		u.chat.Add(&loop.Message{Role: loop.User, Text: "go"})
		u.chat.Add(&loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}})
		u.chat.Add(call.Answer(u.budget.Hold(nil, tools.Result{Text: large})))
		_, _, _ = u.Undo(t.Context())
		answer := u.say(`getOrderStatus {"orderId":"A-1024"}`, "A-1024")

		first, _ := u.History.Show(1)
		latest, _ := u.History.Show(0)
		_, err := u.History.Show(3)
		if first.Result.Text != large || latest.Number != 2 || latest.Tool != "getOrderStatus" || err == nil {
			t.Errorf("shown: %d bytes, %+v, %v", len(first.Result.Text), latest, err)
		}
		if copied, _ := u.History.LastAnswer(); copied != answer {
			t.Errorf("copied %q", copied)
		}
		path := filepath.Join(t.TempDir(), "chat.md")
		for range 2 {
			if err := u.History.Export(t.Context(), path); err != nil {
				t.Fatal(err)
			}
		}
		written, _ := os.ReadFile(path)
		isWhole := strings.Contains(string(written), "A-1024") && strings.Contains(string(written), large)
		if !isWhole || strings.Count(u.questions.String(), "Replace it?") != 1 {
			t.Errorf("wrote %q after %q", written, u.questions.String())
		}
	}
}

func TestCostHoldsAcrossModelsAndAResume(t *testing.T) {
	host, _ := startDesks(t, Options{})
	model := serveParrot(t)
	model.Model.Price = &config.Price{Output: 100_000}
	u := newUser(t, host, model, "ann", "y")
	for range 3 {
		u.say("hi", "hi")
	}
	if err := u.Model.Switch(t.Context(), "raven"); err != nil {
		t.Fatal(err)
	}
	u.say("hi", "hi")
	id := u.Status().ChatID
	u.NewChat()
	resumed, err := host.NewConversation(ConversationOptions{Chat: ChatOptions{Resume: id}})
	if err != nil {
		t.Fatal(err)
	}
	defer resumed.Close()
	if usage, unpriced := resumed.History.Usage(); usage.Cost == nil || *usage.Cost != 0.3 || unpriced != 1 {
		t.Errorf("got %s, with %d unpriced", usage, unpriced)
	}
}
