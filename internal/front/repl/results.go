package repl

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/front/flow/recorder"
)

// resultCommands show the chat's steps and results, or take them elsewhere.
type resultCommands struct {
	voice
	Conversation *agent.Conversation
}

func (c resultCommands) show(_ context.Context, args string) error {
	number, err := strconv.Atoi(strings.TrimPrefix(args, "#"))
	if args != "" && (err != nil || number < 1) {
		return fault.WithHint(errors.New("write it as /show or /show N"), "N is the number that ends a call's line")
	}
	call, err := c.Conversation.History.Show(number)
	if err != nil {
		return err
	}
	c.say("call %d of %d: %s\n%s", call.Number, call.Total, call.Tool, c.legible(call.Args))
	heading := "result"
	switch {
	case call.Result.Failed:
		heading = "failed"
	case call.Result.Partial:
		heading = "result (only its beginning was kept)"
	}
	c.say("%s:", c.translate(heading))
	if len(call.Result.Structured) > 0 {
		c.screen.Print("%s", c.legible(call.Result.Structured))
	}
	if call.Result.Text != "" {
		c.screen.Print("%s", strings.ReplaceAll(call.Result.Text, "\r\n", "\n"))
	}
	for _, standing := range call.Result.Standing {
		c.screen.Print("%s", standing.Text)
	}
	if call.Diff != nil {
		c.screen.Print("%s", c.screen.Marked(call.Diff))
	}
	return nil
}

// legible lays JSON out for reading, with a text of several lines as those lines.
func (c resultCommands) legible(raw []byte) string {
	lines := agent.Unfold(raw)
	if lines == nil {
		return rawjson.Indent(raw)
	}
	return c.screen.Marked(lines)
}

func (c resultCommands) copyAnswer(ctx context.Context, _ string) error {
	answer, err := c.Conversation.History.LastAnswer()
	if err != nil {
		return err
	}
	answer = textutil.Safe(strings.ReplaceAll(answer, "\r\n", "\n"))
	sure, err := c.screen.Copy(ctx, answer)
	if err != nil {
		return fault.WithHint(err, "/export FILE writes the chat to a file")
	}
	if sure {
		c.note("copied the last answer")
		return nil
	}
	c.note("asked the terminal to copy the last answer")
	return nil
}

func (c resultCommands) export(ctx context.Context, args string) error {
	words, err := textutil.SplitWords(args)
	if err != nil || len(words) != 1 {
		return fault.WithHint(errors.New("write it as /export FILE"), "quote a name that has spaces")
	}
	if err := c.Conversation.History.Export(ctx, words[0]); err != nil {
		return err
	}
	c.note("wrote the chat to %s", words[0])
	return nil
}

func (c resultCommands) trace(_ context.Context, state string) error {
	switch {
	case state == "" && c.screen.Tracing():
		state = "off"
	case state == "":
		state = "on"
	case state != "on" && state != "off":
		return errors.New("/trace takes on or off")
	}
	c.screen.SetTrace(state == "on")
	if state == "on" {
		c.note("the trace is on")
	} else {
		c.note("the trace is off")
	}
	return nil
}

func (c resultCommands) flow(ctx context.Context, args string) error {
	words, err := textutil.SplitWords(args)
	expect := slices.Contains(words, "--expect")
	words = slices.DeleteFunc(words, func(word string) bool { return word == "--expect" })
	if err != nil || len(words) != 2 || words[0] != "save" {
		return fault.WithHint(errors.New("write it as /flow save FILE"),
			"quote a name that has spaces; --expect adds checks on the results")
	}
	path := words[1]
	recording, err := c.Conversation.History.Recording()
	if err != nil {
		return err
	}
	text, err := recorder.FromChat(c.Conversation.Env(), recording, expect)
	if err != nil {
		return err
	}
	if err := c.Conversation.History.WriteFile(ctx, path, text); err != nil {
		return err
	}
	c.note("saved the flow as %s; `agentchat flow run` runs it", path)
	return nil
}
