package chat

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// keepHeld is an Unhold that has only res_kept.
func keepHeld(string, []json.RawMessage) func(tools.Result) tools.Result {
	return func(shown tools.Result) tools.Result {
		if shown.HeldAs == "res_kept" {
			return tools.Result{Text: "start and heron"}
		}
		return shown
	}
}

func TestExportsAndSearchesHaveWhatWasSaid(t *testing.T) {
	dir := t.TempDir()
	c := New(testOptions(dir))
	defer c.Close()
	held := func(id string) tools.Result { return tools.Result{Text: "start", Partial: true, HeldAs: id} }
	calls := []loop.Call{
		{ID: "a", Name: "note", Args: []byte(`{"text":"\u7070\u9e6d","path":"C:\\new"}`)},
		{ID: "b", Name: "note", Args: []byte("{}")},
	}
	file := loop.Attachment{Kind: loop.File, URI: "a.txt", Content: held("res_kept")}
	c.Add(&loop.Message{Role: loop.User, Text: "go", Attachments: []loop.Attachment{file}})
	c.Add(&loop.Message{Role: loop.Assistant, Calls: calls})
	c.Add(calls[0].Answer(held("res_kept")))
	c.Add(calls[1].Answer(held("res_gone")))

	saved, err := c.Export(keepHeld)
	if err != nil || len(saved.Losses) != 1 || !strings.Contains(saved.Losses[0].Error(), "res_gone") {
		t.Errorf("the losses are %v, and the error %v", saved.Losses, err)
	}
	for _, want := range []string{"<file path=\"a.txt\">\nstart and heron\n</file>", "```\nstart and heron", "灰鹭"} {
		if !strings.Contains(saved.Markdown(), want) {
			t.Errorf("the export lacks %q", want)
		}
	}
	for query, want := range map[string]int{"heron": 1, "灰鹭": 1, `c:\new`: 1, "egret": 0} {
		if matches, _ := Search(dir, query, keepHeld, func(error) {}); len(matches) != want {
			t.Errorf("%s found %d chats", query, len(matches))
		}
	}
}

func TestADamagedLineIsSaid(t *testing.T) {
	options := testOptions(t.TempDir())
	lines := `{"type":"chat","version":2}
{"type":"message","parts":{"role":"user","text":"one"}}
{"type":"message","parts":{"ro
{"type":"message","parts":{"role":"assistant","text":"tw","cut":true}}
`
	if err := os.WriteFile(pathOf(options.Dir, "x"), []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	var told string
	options.Events = func(e trace.Event) { told += e.Text }
	c, err := Resume(options, "x")
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	saved, _ := c.Export(keepHeld)
	if strings.Count(told+fmt.Sprint(saved.Losses), "1 damaged line (3)") != 2 {
		t.Errorf("resuming said %q, and exporting %v", told, saved.Losses)
	}
	if got := c.Messages(); len(got) != 2 || got[1].Ending != loop.Cancelled {
		t.Errorf("the rest opened as %s", c.Transcript())
	}
}

func TestShorteningIsKeptOnlyOnceItHasWorked(t *testing.T) {
	for _, worked := range []bool{true, false} {
		options := testOptions(t.TempDir())
		c := New(options)
		for range 4 {
			addTurn(c, strings.Repeat("question ", 500), 2000)
		}
		before := c.Transcript()
		if !c.Fit(t.Context(), 0, true) {
			t.Fatal("nothing was cut")
		}
		if worked {
			c.Add(said(loop.Assistant, "fine"))
		}
		c.Unfit()
		c.Close()
		resumed, err := Resume(options, c.ID())
		if err != nil {
			t.Fatal(err)
		}
		resumed.Close()
		isShorter := len(c.Transcript()) < len(before)
		if isShorter != worked || resumed.Transcript() != c.Transcript() || !worked && c.window.limit() != 0 {
			t.Errorf("worked: %v; %d bytes became %d, saved as %d", worked, len(before), c.size, resumed.size)
		}
	}
}
