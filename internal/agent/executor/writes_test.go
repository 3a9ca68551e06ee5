package executor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"agentchat/internal/agent/coach"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/tools/files"
)

const testKey = "sk-test-Zq7xW2pL9vK4mT8rB6nY"

type args = map[string]any

// A desk is an Executor over the real file tools, with a chat.
type desk struct {
	*rig
	dir      string
	messages []*loop.Message
	secrets  redact.Redactor
	asking   func() // what happens while the guard's question is open
}

func newDesk(t *testing.T) *desk {
	d := &desk{dir: t.TempDir()}
	d.secrets.AddKey(testKey)
	workspace, err := files.Open(d.dir, files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = workspace.Close() })
	list := workspace.Tools()
	for _, served := range list {
		served.Server = depot
	}
	d.rig = newRig(list...)
	d.guard = d
	d.ProtectFiles(Files{
		Folders:  func(*tools.Server) []string { return []string{d.dir} },
		Messages: func() []*loop.Message { return d.messages },
		Secrets:  &d.secrets,
		Unmask:   func(_, text string) string { return text },
	})
	return d
}

func (d *desk) Run(ctx context.Context, tool *tools.Tool, call tools.Call, _ func(tools.Result) tools.Result) tools.Result {
	if d.asking != nil && !tool.ReadOnly {
		d.asking()
	}
	return tool.Run(ctx, call).Rewrite(d.secrets.Text)
}

func callOf(name string, given args) loop.Call {
	return loop.Call{Name: name, Args: rawjson.Encode(given)}
}

// reply runs the calls of one reply, and returns the last result.
func (d *desk) reply(calls ...loop.Call) (last tools.Result) {
	d.messages = append(d.messages, &loop.Message{Role: loop.Assistant, Calls: calls})
	for call, result := range d.RunAll(context.Background(), calls) {
		d.messages = append(d.messages, call.Answer(result))
		last = result
	}
	return last
}

func (d *desk) save(name, text string) {
	_ = os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600)
}

func (d *desk) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(d.dir, name))
	return string(data)
}

func TestAModelReplacesOnlyWhatItHasSeenWhole(t *testing.T) {
	read := callOf("read_file", args{"path": "a"})
	write := callOf("write_file", args{"path": "a", "content": "new\n"})
	edit := callOf("edit_file", args{"path": "a", "old": "two", "new": "2"})
	page := func(offset int) loop.Call {
		return callOf("read_file", args{"path": "a", "offset": offset, "limit": 6})
	}
	for name, c := range map[string]struct {
		before  func(*desk)
		refusal string
	}{
		"never read":        {func(*desk) {}, "Read it first"},
		"read":              {func(d *desk) { d.reply(read) }, ""},
		"only its size":     {func(d *desk) { d.reply(callOf("get_file_info", args{"path": "a"})) }, "Read it first"},
		"one page":          {func(d *desk) { d.reply(page(0)) }, "from line 2 on"},
		"every page":        {func(d *desk) { d.reply(page(0), page(6), page(12)) }, ""},
		"a page left out":   {func(d *desk) { d.reply(page(0), page(12)) }, "from line 2 on"},
		"every line found":  {func(d *desk) { d.reply(callOf("grep_files", args{"path": "a", "pattern": "."})) }, ""},
		"a line deleted":    {func(d *desk) { d.reply(read); d.save("a", "one\ntwo\n") }, "has changed"},
		"saved while asked": {func(d *desk) { d.reply(read); d.asking = func() { d.save("a", "mine") } }, "has changed"},
		"read and edited":   {func(d *desk) { d.reply(read); d.reply(edit) }, ""},
		"only edited":       {func(d *desk) { d.reply(edit) }, "Read it first"},
		"written before":    {func(d *desk) { d.reply(read); d.reply(write) }, ""},
		"the read undone":   {func(d *desk) { d.reply(read); d.messages = nil }, "Read it first"},
		"empty":             {func(d *desk) { d.save("a", "") }, ""},
		"Windows":           {func(d *desk) { d.save("a", "\ufeffone\r\ntwo\r\n"); d.reply(read) }, ""},
		"a hidden key":      {func(d *desk) { d.save("a", "key = "+testKey); d.reply(read) }, "holds a secret"},
		"not text":          {func(d *desk) { d.save("a", "caf\xe9") }, "not text"},
	} {
		d := newDesk(t)
		d.save("a", "one\ntwo\nthree\n")
		c.before(d)
		got := d.reply(write)
		if got.Failed != (c.refusal != "") || !strings.Contains(got.Text, c.refusal) || got.Failed == strings.Contains(d.text("a"), "new") {
			t.Errorf("%s: got %q, and the file holds %q", name, got, d.text("a"))
		}
	}
	d := newDesk(t)
	d.save("a", "one\n")
	if !d.reply(read, write).Failed {
		t.Error("a write counted a read of its own reply, which the model had not yet seen")
	}
}

func TestAFlowWritesAsToldButNeverAMarkOverItsValue(t *testing.T) {
	d := newDesk(t)
	d.save("a", "key = "+testKey)
	write := func(content string) bool {
		call := tools.Call{Author: tools.ByScript, Args: rawjson.Encode(args{"path": "a", "content": content})}
		return !d.Executor.Run(t.Context(), d.table.Get("write_file"), call).Failed
	}
	if write("key = "+redact.KeyMark) || !strings.Contains(d.text("a"), testKey) {
		t.Errorf("the file holds %q", d.text("a"))
	}
	if !write("plain") || !write("a doc about "+redact.KeyMark) {
		t.Error("a flow could not write")
	}
}

func TestASmallModelDoesNotEraseMostOfAFile(t *testing.T) {
	d := newDesk(t)
	d.SetHook(coach.Coach{Changed: func() []string { return nil }})
	d.save("a", "buy milk\npay rent\n")
	d.reply(callOf("read_file", args{"path": "a"}))
	if !d.reply(callOf("write_file", args{"path": "a", "content": "walk dog\n"})).Failed {
		t.Error("the list was erased")
	}
	if d.reply(callOf("write_file", args{"path": "a", "content": "buy milk\npay rent\nwalk dog\n"})).Failed {
		t.Error("the list could not grow")
	}
}

func TestNoLineThatTheModelNeverSawIsLost(t *testing.T) {
	replaced := 0
	rapid.Check(t, func(rt *rapid.T) {
		d := newDesk(t)
		var saved []string // every line that the user has put in a file
		shown := ""        // all that the model has been given
		name := rapid.SampledFrom([]string{"a", "b"})
		save := func(file string) {
			saved = append(saved, fmt.Sprintf("line-%d-of-the-user\n", len(saved)))
			d.save(file, d.text(file)+saved[len(saved)-1])
		}
		rt.Repeat(map[string]func(*rapid.T){
			"save": func(rt *rapid.T) { save(name.Draw(rt, "file")) },
			"read": func(rt *rapid.T) { shown += d.reply(callOf("read_file", args{"path": name.Draw(rt, "file")})).Text },
			"page": func(rt *rapid.T) {
				page := args{"path": name.Draw(rt, "file"), "offset": 19 * rapid.IntRange(0, 3).Draw(rt, "line"), "limit": 38}
				shown += d.reply(callOf("read_file", page)).String()
			},
			"edit": func(rt *rapid.T) {
				d.reply(callOf("edit_file", args{"path": name.Draw(rt, "file"), "old": "model", "new": "MODEL"}))
			},
			"write": func(rt *rapid.T) {
				file := name.Draw(rt, "file")
				d.asking = nil
				if rapid.Bool().Draw(rt, "a save during the question") {
					d.asking = func() { save(file) }
				}
				hadText := d.text(file) != ""
				if !d.reply(callOf("write_file", args{"path": file, "content": "written-by-a-model\n"})).Failed && hadText {
					replaced++
				}
			},
			"": func(rt *rapid.T) {
				kept := d.text("a") + d.text("b") + shown
				if i := slices.IndexFunc(saved, func(line string) bool { return !strings.Contains(kept, line[:len(line)-3]) }); i >= 0 {
					rt.Fatalf("%q is lost", saved[i])
				}
			},
		})
	})
	if replaced == 0 {
		t.Error("no file was ever replaced")
	}
}

func TestARepeatIsKnownByItsValuesAndAWaitIsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, wait := tool("send"), tool("wait")
		send.ReadOnly, wait.ReadOnly = false, false
		wait.Run = func(context.Context, tools.Call) tools.Result { time.Sleep(time.Second); return tools.Result{} }
		r := newRig(send, wait)
		fails := func(name string, spellings ...string) (failed bool) {
			r.NewTurn(3)
			for _, spelled := range spellings {
				failed = r.run(t.Context(), loop.Call{Name: "depot__" + name, Args: []byte(spelled)})[0].Failed
			}
			return failed
		}
		if !fails("send", `{"a":1,"b":"x"}`, `{"b":"x","a":1.0}`, `{"b":"\u0078","a":1,"c":null}`, `{"a":1e0,"b":"x"}`) {
			t.Error("a fourth spelling of one write ran")
		}
		if fails("wait", slices.Repeat([]string{`{"command":"sleep 1"}`}, 6)...) {
			t.Error("a poll was stopped")
		}
		if !fails("wait", slices.Repeat([]string{`{"to":"ann"}`}, 4)...) {
			t.Error("a slow write counted as a wait")
		}
	})
}
