package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"agentchat/internal/app"
	"agentchat/internal/fault"
	"agentchat/internal/store"
	"agentchat/internal/textutil"
	"agentchat/internal/trace"
)

type command struct {
	name, args, help string
	run              func(c chat, ctx context.Context, args string) error
}

func commands() []command {
	return []command{
		{"help", "", "list the commands and the servers' prompts", chat.help},
		{"new", "", "start a new conversation", chat.newChat},
		{"retry", "", "answer the last message again", func(c chat, ctx context.Context, _ string) error { return c.session.Retry(ctx) }},
		{"undo", "", "take back the last turn", chat.undo},
		{"edit", "[TEXT]", "write a message in $EDITOR", chat.edit},
		{"model", "[NAME]", "list the models, or switch to a model, a profile or provider:model", chat.model},
		{"compact", "", "replace the conversation with a summary", func(c chat, ctx context.Context, _ string) error { return c.session.Chat.Compact(ctx) }},
		{"usage", "", "show the tokens used", chat.usage},
		{"context", "", "show where the context window goes", chat.context},
		{"trace", "[on|off]", "show every step, or stop showing them", chat.trace},
		{"tools", "", "list the tools and where each comes from", chat.tools},
		{"call", "TOOL [JSON]", "run a tool yourself", chat.call},
		{"flow", "save FILE", "write the calls so far as a flow that runs with no model", chat.flow},
		{"resources", "", "list what @URI can attach", chat.resources},
		{"mcp", "[ACTION NAME]", "show the servers; reload, enable, disable, login or add one", chat.mcp},
		{"guard", "[revoke N]", "show the rules and approvals, or revoke one", chat.guard},
		{"trust", "", "review the definitions that have changed", chat.trust},
		{"exit", "", "leave; so does Ctrl-D", func(chat, context.Context, string) error { return errExit }},
	}
}

func (c chat) command(ctx context.Context, name, args string) error {
	if name == "quit" {
		name = "exit"
	}
	for _, command := range commands() {
		if command.name == name {
			return command.run(c, ctx, args)
		}
	}
	prompt, err := c.session.FindPrompt(ctx, name)
	if errors.Is(err, app.ErrNoPrompt) {
		return fault.WithHint(fmt.Errorf("%w /%s", errUnknownCommand, name), "/help lists the commands")
	} else if err != nil {
		return err
	}
	words, err := textutil.SplitWords(args)
	if err != nil { // the quote is an apostrophe
		words = strings.Fields(args)
	}
	return c.session.SendPrompt(ctx, prompt, words)
}

func (c chat) help(context.Context, string) error {
	var rows [][]string
	for _, command := range commands() {
		rows = append(rows, []string{"/" + command.name + " " + command.args, command.help})
	}
	for _, prompt := range c.session.Prompts() {
		usage := "/" + prompt.FullName()
		for _, argument := range prompt.Arguments {
			usage += " " + argument.Name + "="
		}
		rows = append(rows, []string{textutil.Brief(usage, 50), textutil.Brief(prompt.Description, 70)})
	}
	c.Table(rows)
	c.Print(`Tab completes. Alt-Enter, or " \" at the end of a line, starts another line. Ctrl-C cancels a turn.`)
	return nil
}

func (c chat) newChat(context.Context, string) error {
	c.session.NewChat()
	c.session.Events.Sayf(trace.Note, "started a new conversation")
	return nil
}

func (c chat) undo(context.Context, string) error {
	if !c.session.Undo() {
		return errors.New("there is nothing to undo")
	}
	c.session.Events.Sayf(trace.Note, "took back the last turn; what its tools did stays done")
	return nil
}

func (c chat) edit(ctx context.Context, draft string) error {
	if !c.Interactive() {
		return errors.New("/edit needs a terminal")
	}
	fallback := "vi"
	if runtime.GOOS == "windows" {
		fallback = "notepad"
	}
	words, err := textutil.SplitWords(cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")), fallback))
	if err != nil {
		return fault.WithHint(err, "check $EDITOR")
	}
	file, err := os.CreateTemp("", "agentchat-*.md")
	if err != nil {
		return err
	}
	_, err = file.WriteString(draft)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = c.editor().runProgram(exec.Command(words[0], append(words[1:], file.Name())...))
	}
	text, readErr := store.ReadText(file.Name())
	message := strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n"))
	err = cmp.Or(err, readErr)
	if err != nil && (message != draft || readErr != nil) {
		return fault.WithHint(fmt.Errorf("the editor failed: %w", err), "what you wrote is in "+file.Name())
	}
	_ = os.Remove(file.Name())
	if err != nil {
		return fault.WithHint(fmt.Errorf("the editor failed: %w", err), "check $EDITOR")
	} else if message == "" {
		return errors.New("the message is empty, so nothing was sent")
	}
	c.Print("%s", message)
	return c.session.Send(ctx, message, message)
}

func (c chat) model(ctx context.Context, name string) error {
	s := c.session
	if name != "" {
		if err := s.SwitchModel(ctx, name); err != nil {
			return err
		}
		s.Events.Sayf(trace.Note, "now using %s", name)
		return nil
	}
	if len(s.File.Profiles) > 0 {
		c.Print("profiles: %s", strings.Join(slices.Sorted(maps.Keys(s.File.Profiles)), ", "))
	}
	if err := s.NeedModel(); err != nil {
		return err
	}
	c.Print("in use: %s", cmp.Or(s.Model().Name(), "none yet"))
	names, err := s.Model().Models(ctx)
	if err == nil {
		c.Print("the endpoint has: %s", strings.Join(names, ", "))
	}
	return err
}

func (c chat) usage(context.Context, string) error {
	c.Print("this chat: %s", c.session.Chat.Usage())
	return nil
}

func (c chat) context(ctx context.Context, _ string) error {
	shares, window, err := c.session.Window(ctx)
	if err != nil {
		return err
	}
	total := app.Share{Label: "total"}
	for _, share := range shares {
		total.Bytes = total.Bytes + share.Bytes
		total.Tokens = total.Tokens + share.Tokens
	}
	var rows [][]string
	for _, share := range append(shares, total) {
		rows = append(rows, []string{share.Label, bar(float64(share.Tokens)/float64(max(window, total.Tokens, 1)), 30),
			fmt.Sprintf("%6.1f KB", float64(share.Bytes)/1000), fmt.Sprintf("about %d tokens", share.Tokens)})
	}
	c.Table(rows)
	if window > 0 {
		c.Print("the window holds %d tokens", window)
	}
	return nil
}

func (c chat) trace(_ context.Context, state string) error {
	if state == "" && c.tracing() {
		state = "off"
	} else if state == "" {
		state = "on"
	} else if state != "on" && state != "off" {
		return errors.New("/trace takes on or off")
	}
	c.SetTrace(state == "on")
	c.session.Events.Sayf(trace.Note, "the trace is %s", state)
	return nil
}
