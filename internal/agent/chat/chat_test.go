package chat

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func testOptions(dir string) Options {
	return Options{Dir: dir, Folder: "/project", Events: trace.Discard,
		Redact:    func(text string) string { return strings.ReplaceAll(text, "sk-secret", "[API_KEY]") },
		Summarise: func(context.Context, string) (string, error) { return "the gist", nil }}
}

func said(role loop.Role, text string) *loop.Message { return &loop.Message{Role: role, Text: text} }

// addTurn adds a question, a call with a result of the given size, and an answer.
func addTurn(c *Chat, question string, resultSize int) {
	call := loop.Call{ID: "c1", Name: "look", Args: []byte("{}")}
	c.Add(said(loop.User, question))
	c.Add(&loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}})
	c.Add(call.Answer(tools.Result{Text: strings.Repeat("r", resultSize)}))
	c.Add(said(loop.Assistant, "answer"))
}

// objection returns why a strict provider would refuse messages.
func objection(messages []*loop.Message) string {
	waiting := map[string]bool{}
	for i, m := range messages {
		switch {
		case i == 0 && m.Role != loop.User:
			return "it does not start with the user"
		case m.Role == loop.Tool && !waiting[m.CallID]:
			return "a result answers no call"
		case m.Role != loop.Tool && len(waiting) > 0:
			return "a call has no result"
		}
		delete(waiting, m.CallID)
		for _, call := range m.Calls {
			waiting[call.ID] = true
		}
	}
	if len(waiting) > 0 {
		return "the last call has no result"
	}
	return ""
}

func resume(t interface{ Fatal(...any) }, options Options, id string) *Chat {
	c, err := Resume(options, id)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// randomModel calls tools, overflows, fails and is cancelled at random, and checks every request.
type randomModel struct {
	t      *rapid.T
	cancel func()
}

func (m randomModel) Reply(_ context.Context, request loop.Request, _ trace.Sink) (*loop.Message, error) {
	if why := objection(request.Messages); why != "" {
		m.t.Fatal(why)
	}
	reply := said(loop.Assistant, "answer")
	switch rapid.IntRange(0, 5).Draw(m.t, "reply") {
	case 0:
		return nil, loop.ErrOverflow
	case 1:
		return nil, errors.New("down")
	case 2:
		return reply, nil
	case 3:
		m.cancel()
	}
	for i := range rapid.IntRange(1, 3).Draw(m.t, "calls") {
		reply.Calls = append(reply.Calls, loop.Call{ID: fmt.Sprint("c", i), Name: "look", Args: []byte("{}")})
	}
	return reply, nil
}

func (randomModel) Offer(context.Context, []*loop.Message) ([]*tools.Tool, error) { return nil, nil }

func (m randomModel) RunAll(_ context.Context, calls []loop.Call) iter.Seq2[loop.Call, tools.Result] {
	return func(yield func(loop.Call, tools.Result) bool) {
		for _, call := range calls {
			yield(call, tools.Result{Text: strings.Repeat("鹭", rapid.IntRange(0, 600).Draw(m.t, "size"))})
		}
	}
}

func TestHistoryStaysValidUnderCancelTrimAndResume(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		options := testOptions(dir)
		options.Summarise = func(context.Context, string) (string, error) {
			return "the gist", rapid.SampledFrom([]error{nil, loop.ErrOverflow, errors.New("down")}).Draw(t, "summary")
		}
		c := New(options)
		c.Add(said(loop.User, "first"))
		defer func() { c.Close() }()
		turn := func(t *rapid.T) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			model := randomModel{t, cancel}
			_, _ = (&loop.Loop{Model: model, Budget: model, Executor: model, History: c, Events: trace.Discard, System: func() string { return "" }, MaxSteps: 4}).Turn(ctx)
		}
		t.Repeat(map[string]func(*rapid.T){
			"turn": func(t *rapid.T) { c.Add(said(loop.User, "question")); turn(t) },
			"retry": func(t *rapid.T) {
				if c.Reopen() {
					if turn(t); rapid.Bool().Draw(t, "restore") {
						c.Restore()
					}
				}
			},
			"undo":    func(*rapid.T) { c.Undo() },
			"compact": func(*rapid.T) { _ = c.Compact(context.Background()) },
			"window":  func(t *rapid.T) { c.SetWindow(rapid.IntRange(0, 2000).Draw(t, "tokens")) },
			"resume": func(t *rapid.T) {
				before := c.Messages()
				c.Close()
				if c = resume(t, options, c.ID()); len(before)+len(c.Messages()) > 0 && !reflect.DeepEqual(before, c.Messages()) {
					t.Fatalf("resuming changed the view from %d to %d messages", len(before), len(c.Messages()))
				}
			},
			"kill": func(t *rapid.T) {
				c.Close()
				data, _ := os.ReadFile(pathOf(dir, c.ID()))
				_ = os.Truncate(pathOf(dir, c.ID()), int64(rapid.IntRange(max(0, len(data)-3000), len(data)).Draw(t, "written")))
				c = resume(t, options, c.ID())
			},
			"": func(t *rapid.T) {
				if why := objection(c.Messages()); why != "" || c.size != sizeOf(c.Messages()) {
					t.Fatalf("%q; size %d, really %d", why, c.size, sizeOf(c.Messages()))
				}
			},
		})
	})
}

func TestFitGivesUpTheLeastUsefulFirst(t *testing.T) {
	for name, test := range map[string]struct {
		question, result int
		want, gone       string
	}{
		"old results":    {10, 3000, "turn 0", strings.Repeat("r", 300)},
		"then old turns": {3000, 10, "the gist", "turn 0"},
	} {
		t.Run(name, func(t *testing.T) {
			options := testOptions(t.TempDir())
			c := New(options)
			defer c.Close()
			for i := range 5 {
				addTurn(c, fmt.Sprint("turn ", i, strings.Repeat("q", test.question)), test.result)
			}
			c.Add(said(loop.User, "the latest"))
			if c.Fit(t.Context(), 100, false) {
				t.Fatal("it cut the chat with no window known")
			}
			c.SetWindow(5000)
			if !c.Fit(t.Context(), 100, false) {
				t.Fatal("it did not cut a chat that is over the window")
			}
			view := c.Transcript()
			if !strings.Contains(view, test.want) || strings.Contains(view, test.gone) || !strings.Contains(view, "the latest") {
				t.Errorf("the view is %q", textutil.Brief(view, 500))
			}
			if saved, err := Read(options.Dir, c.ID(), keepHeld); err != nil || len(saved.Messages) != 21 || len(saved.Messages[2].Content) != test.result {
				t.Errorf("the saved chat lost something: %v", err)
			}
		})
	}
}

func TestAnOverflowWithNothingLeftToCutIsNotResent(t *testing.T) {
	c := New(testOptions(t.TempDir()))
	defer c.Close()
	c.Add(said(loop.User, strings.Repeat("long ", 5000)))
	if c.Fit(t.Context(), 0, true) {
		t.Error("Fit reported a change")
	}
}

func TestASecondProcessGoesOnInACopy(t *testing.T) {
	options := testOptions(t.TempDir())
	first := New(options)
	defer first.Close()
	addTurn(first, "shared", 10)
	second := resume(t, options, first.ID())
	defer second.Close()
	first.Add(said(loop.User, "only first"))
	second.Add(said(loop.User, "only second"))
	for id, want := range map[string]string{first.ID(): "only first", second.ID(): "only second"} {
		saved, err := Read(options.Dir, id, keepHeld)
		if err != nil || len(saved.Messages) != 5 || saved.Messages[4].Content != want {
			t.Errorf("%s: %+v, %v", id, saved, err)
		}
	}
	if Remove(options.Dir, first.ID()) == nil {
		t.Error("an open chat was removed")
	}
}

func TestAChatThatCannotBeSavedGoesOnAndCatchesUp(t *testing.T) {
	options := testOptions(t.TempDir() + "/chats")
	warnings := 0
	options.Events = func(trace.Event) { warnings++ }
	if err := os.WriteFile(options.Dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	c := New(options)
	defer c.Close()
	addTurn(c, "my key is sk-secret", 10)
	if err := os.Remove(options.Dir); err != nil {
		t.Fatal(err)
	}
	c.Add(said(loop.User, "later"))
	saved, err := Read(options.Dir, c.ID(), keepHeld)
	if err != nil || len(saved.Messages) != 5 || warnings != 1 || saved.Title != "my key is [API_KEY]" {
		t.Errorf("%+v, %d warnings, %v", saved, warnings, err)
	}
}

func TestFormat1Opens(t *testing.T) {
	options := testOptions("testdata")
	options.NoSave = true
	id, err := Latest("testdata", "/project")
	if err != nil {
		t.Fatal(err)
	}
	c := resume(t, options, id)
	defer c.Close()
	want := "user: [A summary of the earlier conversation]\nthe gist\nassistant: Understood.\nuser: 第二\n" +
		`assistant:  [calls look {"id":9007199254740993}]` + "\ntool: Error: agentchat was interrupted"
	if view := c.Transcript(); !strings.HasPrefix(view, want) || len(c.Notes()) != 1 || c.Usage().Cached != 64 {
		t.Errorf("view %q, notes %s, usage %v", view, c.Notes(), c.Usage())
	}
	saved, err := Read("testdata", id, keepHeld)
	if markdown := saved.Markdown(); err != nil || len(saved.Messages) != 7 || !strings.Contains(markdown, "````\na ``` fence\n````") {
		t.Errorf("%v\n%s", err, markdown)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(pathOf(dir, "new"), []byte(`{"type":"chat","version":3}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Resume(testOptions(dir), "new"); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Error(err)
	}
}

func TestMigrationRecoversThePartsAndKeepsTheText(t *testing.T) {
	const resource = "\n\n<resource uri=\"doc://a\">\n" + flatHeld + "res_a: 9 bytes]\n</resource>"
	for flat, want := range map[*flatMessage]string{
		{Role: loop.User, Content: "see" + resource}:                                 `"text":"see","attachments":[{"uri":"doc://a","content":{"text":"[held back as res_a: 9 bytes]","partial":true,"heldAs":"res_a"}}]`,
		{Role: loop.User, Content: "see" + resource + " typed"}:                      `</resource> typed"}`,
		{Role: loop.Tool, Content: flatEmpty}:                                        `"result":{}`,
		{Role: loop.Tool, Content: "Error: no", Failed: true}:                        `"result":{"text":"no","failed":true}`,
		{Role: loop.Tool, Content: flatCaution + "\n{\"n\":9007199254740993}\nmore"}: `"structured":{"n":9007199254740993},"text":"more","caution":"[agentchat`,
		{Role: loop.Tool, Content: "{\"a\":1}\n{\"a\":2}"}:                           `"result":{"text":`,
		{Role: loop.Tool, Content: "{\"a\":1}\n"}:                                    `"result":{"text":`,
	} {
		m := flat.migrate()
		if got := string(rawjson.Encode(m)); !strings.Contains(got, want) || flatten(m).Content != flat.Content {
			t.Errorf("%q became %s", flat.Content, got)
		}
	}
}

func TestAChatOfFormat1GoesOnInFormat2(t *testing.T) {
	options := testOptions(t.TempDir())
	if err := os.CopyFS(options.Dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	const id = "20260101-120000-abcde"
	c := resume(t, options, id)
	addTurn(c, "later", 10)
	c.AddUsage(trace.Usage{Cached: 6})
	c.Close()
	again := resume(t, options, id)
	defer again.Close()
	if !reflect.DeepEqual(again.Messages(), c.Messages()) || again.Usage().Cached != 70 {
		t.Errorf("got %s with %v", again.Transcript(), again.Usage())
	}
	if file, _ := os.ReadFile(pathOf(options.Dir, id)); strings.Count(string(file), `"version":2`) != 1 {
		t.Errorf("an earlier release would misread %s", file)
	}
}

func (randomModel) Shrink() bool                        { return false }
func (randomModel) Repair(context.Context, []loop.Call) {}
func (randomModel) Err() error                          { return nil }

func TestAFailedSummaryKeepsEveryTurnAndIsTriedAgainInTheNext(t *testing.T) {
	options, tries := testOptions(t.TempDir()), 0
	options.Summarise = func(context.Context, string) (string, error) {
		if tries++; tries == 1 {
			return "", errors.New("HTTP 503")
		}
		return "the gist", nil
	}
	c := New(options)
	defer c.Close()
	c.SetWindow(5000)
	for i := range 5 {
		addTurn(c, fmt.Sprint("turn ", i, strings.Repeat("q", 3000)), 10)
	}
	if c.Fit(t.Context(), 0, false) || c.Fit(t.Context(), 0, true) || len(c.Messages()) != 20 || tries != 1 {
		t.Fatalf("%d messages after %d tries", len(c.Messages()), tries)
	}
	c.Add(said(loop.User, "later"))
	if !c.Fit(t.Context(), 0, false) || !strings.Contains(c.Transcript(), "the gist") {
		t.Errorf("the view is %.200s", c.Transcript())
	}
}

func TestAnOverflowFromImagesDropsTheOlderFirstAndNoText(t *testing.T) {
	options := testOptions(t.TempDir())
	image := []tools.Image{{Path: options.Dir + "/a.png"}}
	if err := os.WriteFile(image[0].Path, make([]byte, 50_000), 0o600); err != nil {
		t.Fatal(err)
	}
	c := New(options)
	defer c.Close()
	c.SetVision(true)
	addTurn(c, "first", 3000)
	call := loop.Call{ID: "c2", Name: "shot", Args: []byte("{}")}
	c.Add(&loop.Message{Role: loop.User, Text: "like this", Images: image})
	c.Add(&loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}})
	c.Add(call.Answer(tools.Result{Images: image}))
	for _, left := range []int{1, 0} {
		if changed := c.Fit(t.Context(), 0, true); !changed || c.imageBytes()/60_000 != left || len(c.Messages()[6].AllImages()) != left {
			t.Fatalf("%d bytes of images are left, want %d images", c.imageBytes(), left)
		}
	}
	if view := c.Transcript(); strings.Count(view, imageNotice) != 2 || c.Messages()[2].Result.Partial {
		t.Errorf("the view is %s", view)
	}
}

func TestRestoreBringsBackTheEarlierAnswer(t *testing.T) {
	options := testOptions(t.TempDir())
	c := New(options)
	defer c.Close()
	addTurn(c, "question", 10)
	before := c.Transcript()
	c.Reopen()
	c.Add(said(loop.Assistant, "half"))
	c.Restore()
	kept, _, err := KeptMessages(options.Dir, c.ID())
	if c.Transcript() != before || err != nil || len(kept) != 4 || kept[3].Text != "answer" {
		t.Errorf("the view is %q, and %d messages are kept: %v", c.Transcript(), len(kept), err)
	}
}
