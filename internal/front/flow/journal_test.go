package flow

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

const twoWrites = `inputs: {who: {}, pin: {secret: true, default: "0000"}}
steps:
- {id: a, tool: put, args: {who: "${{ inputs.who }}", year: "${{ now().Year() }}"}}
- {id: b, tool: put, args: {id: "${{ steps.a.id ?? 0 }}", who: "${{ inputs.who }}", year: "${{ now().Year() }}"}}
`

func TestTheFirstFormatStillResumes(t *testing.T) {
	sample, err := os.ReadFile("testdata/journal-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	folder, _, _ := mustParse(t, twoWrites).journals(w.dir)
	path := filepath.Join(folder, "1.jsonl")
	if err := store.Write(path, []byte(strings.Replace(string(sample), `"version":1`, `"version":2`, 1))); err != nil {
		t.Fatal(err)
	}
	_, err = w.resume(twoWrites, Options{})
	wantError(t, err, "upgrade agentchat")

	if err := store.Write(path, append(sample, `{"type":"done","call":"b","resu`...)); err != nil {
		t.Fatal(err)
	}
	_, err = w.resume(twoWrites, Options{})
	wantError(t, err, "outcome unknown: b")
	if len(w.journal.Notes()) != 1 || len(w.journal.Flagged()) != 1 {
		t.Errorf("the guard gets %s and %s", w.journal.Notes(), w.journal.Flagged())
	}
	wantOutputs(t, "{}")(w.resume(twoWrites, Options{Rerun: []string{"b"}}))
	w.called(`b{"id":9007199254740993,"who":"订单","year":2020}`)
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestTheJournalIsPrivateAndHoldsNoSecret(t *testing.T) {
	w := newWorld(t)
	w.failing(tools.Answered, "b")
	_, _ = w.run(twoWrites, "who=sk-the-key", "pin=4x21")
	text, _ := os.ReadFile(w.journal.path)
	if strings.Contains(string(text), "sk-the-key") || strings.Contains(string(text), "4x21") || !strings.Contains(string(text), `"call":"a"`) {
		t.Errorf("the journal has %s", text)
	}
	if info, _ := os.Stat(w.journal.path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
	_, err := w.resume(twoWrites, Options{})
	wantError(t, err, "the input who has no value")
}

func TestWhichRunIsResumed(t *testing.T) {
	const text = `{inputs: {who: {}}, steps: [{id: a, tool: get}], outputs: {who: "${{ inputs.who }}"}}`
	w := newWorld(t)
	w.failing(tools.Answered, "a")
	for _, who := range []string{"1", "2", "3"} {
		_, _ = w.run(text, "who="+who)
	}
	w.answer = nil
	_, err := w.resume(text+" # edited", Options{})
	wantError(t, err, "has changed")
	_, err = w.resume(text, Options{}, "who=4")
	wantError(t, err, "has these inputs")
	wantOutputs(t, `{"who":"1"}`)(w.resume(text, Options{}, "who=1"))
	wantOutputs(t, `{"who":"3"}`)(w.run(text, "who=3")) // which does the third run's job
	wantOutputs(t, `{"who":"2"}`)(w.resume(text, Options{}))
	_, err = w.resume(text, Options{})
	wantError(t, err, "no unfinished run")
}

func TestTwoRunsAtOnce(t *testing.T) {
	const text = `steps: [{id: a, tool: put}]`
	first := newWorld(t)
	second := &world{t: t, dir: first.dir}
	first.answer = func(context.Context, string, json.RawMessage) tools.Result {
		if _, err := second.resume(text, Options{Rerun: []string{"a"}}); err == nil || !strings.Contains(err.Error(), "still going") {
			t.Errorf("a live run was resumed: %v", err)
		}
		wantOutputs(t, "{}")(second.run(text))
		return tools.Failf("cut off").WithOutcome(tools.Unknown)
	}
	_, _ = first.run(text)
	second.called("a{}")
	_, err := second.resume(text, Options{})
	wantError(t, err, "outcome unknown: a")
}
