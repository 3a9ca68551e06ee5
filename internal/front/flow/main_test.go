package flow

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A world has the tools get, which reads, and put and drop, which write. They echo unless answer says otherwise.
type world struct {
	t      testing.TB
	dir    string
	answer func(ctx context.Context, id string, args json.RawMessage) tools.Result

	mu      sync.Mutex
	calls   []string
	journal *Journal
	synced  atomic.Pointer[string] // what of the journal would survive a power cut
}

func newWorld(t testing.TB) *world { return &world{t: t, dir: t.TempDir()} }

func table(extra ...*tools.Tool) *tools.Table {
	table, _ := tools.Merge(append(extra, &tools.Tool{Name: "get", Hints: tools.Hints{ReadOnly: true}}, &tools.Tool{Name: "put"}, &tools.Tool{Name: "drop"}), nil, false)
	return table
}

func withoutKey(text string) string {
	var secrets redact.Redactor
	secrets.AddKey("sk-the-key")
	return secrets.Text(text)
}

func mustParse(t testing.TB, text string) *Flow {
	t.Helper()
	f, err := Parse("flow.yaml", text)
	if err == nil {
		err = f.Err()
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return f
}

func (w *world) call(ctx context.Context, id string, _ *tools.Tool, args json.RawMessage) tools.Result {
	w.mu.Lock()
	w.calls = append(w.calls, id+string(args))
	w.mu.Unlock()
	if w.answer != nil {
		return w.answer(ctx, id, args)
	}
	return tools.Result{Structured: args}
}

func (w *world) start(ctx context.Context, f *Flow, resume bool, options Options, words ...string) (string, error) {
	inputs, err := f.Given(words)
	if err == nil && resume {
		w.journal, err = f.Resume(w.dir, inputs, withoutKey)
	}
	if err == nil {
		if err = f.Complete(inputs, nil); err != nil && resume {
			w.journal.Close()
		}
	}
	if err == nil && !resume {
		w.journal, err = f.Begin(w.dir, inputs, withoutKey)
	}
	if err != nil {
		return "", err
	}
	w.journal.sync = func(*store.Log) error {
		text, err := os.ReadFile(w.journal.path)
		w.synced.Store(new(string(text)))
		return err
	}
	options.Table, options.Call, options.Events = table(), w.call, trace.Discard
	outputs, err := f.Run(ctx, w.journal, options)
	return string(outputs), err
}

func (w *world) run(text string, words ...string) (string, error) {
	w.t.Helper()
	return w.start(w.t.Context(), mustParse(w.t, text), false, Options{}, words...)
}

func (w *world) resume(text string, options Options, words ...string) (string, error) {
	w.t.Helper()
	return w.start(w.t.Context(), mustParse(w.t, text), true, options, words...)
}

// called checks the calls since it was last used.
func (w *world) called(want string) {
	w.t.Helper()
	if got := strings.Join(w.calls, " "); got != want {
		w.t.Errorf("called %s\nwant   %s", got, want)
	}
	w.calls = nil
}

// failing makes the named calls fail.
func (w *world) failing(outcome tools.Outcome, ids ...string) {
	w.answer = func(_ context.Context, id string, args json.RawMessage) tools.Result {
		for _, failing := range ids {
			if id == failing {
				return tools.Failf("out of stock").WithOutcome(outcome)
			}
		}
		return tools.Result{Structured: args}
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(fault.Explain(err), part) {
			t.Errorf("%q is missing from: %s", part, fault.Explain(err))
		}
	}
}

func wantOutputs(t testing.TB, want string) func(string, error) {
	return func(got string, err error) {
		t.Helper()
		if err != nil || got != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}
