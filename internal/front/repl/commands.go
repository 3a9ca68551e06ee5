package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
)

// A command reads its arguments, calls one method of the host or the conversation, and draws what that returns.
type command struct {
	name, args, help string
	run              func(c *Chat, ctx context.Context, args string) error
}

func commands() []command {
	return []command{
		{"help", "", "list the commands and the servers' prompts", (*Chat).help},
		{"new", "", "start a new conversation", (*Chat).newChat},
		{"resume", "[NAME]", "go on with a saved chat, picked from a list or by name", (*Chat).resume},
		{"name", "[NAME]", "name this chat, to find it again", (*Chat).name},
		{"retry", "", "answer the last message again", (*Chat).retry},
		{"undo", "", "take back the last turn", (*Chat).undo},
		{"edit", "[TEXT]", "write a message in $EDITOR", (*Chat).edit},
		{"model", "[NAME]", "list the models, or switch to a model, a profile or provider:model", (*Chat).model},
		{"compact", "", "replace the conversation with a summary", (*Chat).compact},
		{"usage", "", "show the tokens used, and their cost", (*Chat).usage},
		{"show", "[N]", "print the latest call, or call N, with its whole result", (*Chat).show},
		{"copy", "", "copy the last answer", (*Chat).copyAnswer},
		{"export", "FILE", "write the chat to a file", (*Chat).export},
		{"context", "", "show where the context window goes", (*Chat).context},
		{"trace", "[on|off]", "show every step, or stop showing them", (*Chat).trace},
		{"tools", "", "list the tools and where each comes from", (*Chat).tools},
		{"call", "TOOL [JSON]", "run a tool yourself", (*Chat).call},
		{"flow", "save FILE", "write the calls so far as a flow that runs with no model", (*Chat).flow},
		{"resources", "", "list what @URI can attach", (*Chat).resources},
		{"mcp", "[ACTION NAME]", "show the servers; reload, enable, disable, login or add one", (*Chat).mcp},
		{"guard", "[revoke N]", "show the rules and approvals, or revoke one", (*Chat).guard},
		{"trust", "", "review the definitions that have changed", (*Chat).trust},
		{"exit", "", "leave; so does Ctrl-D", (*Chat).exit},
	}
}

// runCommand runs one of our commands or, failing that, a server's prompt.
func (c *Chat) runCommand(ctx context.Context, name, args string) error {
	if name == "quit" {
		name = "exit"
	}
	if name == "servers" {
		name = "mcp"
	}
	for _, command := range commands() {
		if command.name == name {
			return command.run(c, ctx, args)
		}
	}
	prompt, err := c.Host.FindPrompt(ctx, name)
	if errors.Is(err, agent.ErrNoPrompt) {
		return fault.WithHint(fmt.Errorf("%w /%s", errUnknownCommand, name), "/help lists the commands")
	}
	if err != nil {
		return err
	}
	words, err := textutil.SplitWords(args)
	if err != nil { // the quote is an apostrophe
		words = strings.Fields(args)
	}
	return c.Conversation.SendPrompt(ctx, prompt, words)
}

func (c *Chat) help(context.Context, string) error {
	var rows [][]string
	for _, command := range commands() {
		rows = append(rows, []string{"/" + command.name + " " + command.args, c.translate(command.help)})
	}
	for _, skill := range c.skillCommands() {
		rows = append(rows, []string{"/" + skill.Name + " [TEXT]", textutil.Brief(skill.Description, 70)})
	}
	for _, prompt := range c.Host.Prompts() {
		usage := "/" + prompt.FullName
		for _, argument := range prompt.Arguments {
			usage += " " + argument + "="
		}
		rows = append(rows, []string{textutil.Brief(usage, 50), textutil.Brief(prompt.Description, 70)})
	}
	c.Terminal.Screen.Table(rows)
	c.say("@PATH attaches a file or a folder. !COMMAND runs a command and attaches its output.")
	c.say(`Tab completes. Alt-Enter, or " \" at the end of a line, starts another line. ` +
		"Type during a turn to steer it; Esc or Ctrl-C cancels it.")
	return nil
}

func (c *Chat) exit(context.Context, string) error { return errExit }

func (c *Chat) retry(ctx context.Context, _ string) error { return c.Conversation.Retry(ctx) }

func (c *Chat) compact(ctx context.Context, _ string) error { return c.Conversation.Compact(ctx) }

func (c *Chat) newChat(context.Context, string) error {
	c.Conversation.NewChat()
	c.note("started a new conversation")
	return nil
}

func (c *Chat) undo(context.Context, string) error {
	if err := c.Conversation.Undo(); err != nil {
		return err
	}
	c.note("took back the last turn; what its tools did stays done")
	return nil
}

func (c *Chat) edit(ctx context.Context, draft string) error {
	message, err := c.Terminal.compose(draft)
	if err != nil {
		return err
	}
	c.Terminal.Screen.Print("%s", message)
	return c.Conversation.Send(ctx, agent.Input{Text: message, Typed: message, FromTerminal: true})
}

func (c *Chat) model(ctx context.Context, name string) error {
	if name == "" {
		return c.listModels(ctx)
	}
	if err := c.Conversation.SwitchModel(ctx, name); err != nil {
		return err
	}
	c.note("now using %s", name)
	return nil
}

func (c *Chat) listModels(ctx context.Context) error {
	if profiles := c.Host.Profiles(); len(profiles) > 0 {
		c.say("profiles: %s", strings.Join(profiles, ", "))
	}
	if err := c.Conversation.NeedModel(); err != nil {
		return err
	}
	c.say("in use: %s", cmp.Or(c.Conversation.Status().Model, c.translate("none yet")))
	names, err := c.Conversation.Models(ctx)
	if err != nil {
		return err
	}
	c.say("the endpoint has: %s", strings.Join(names, ", "))
	return nil
}

func (c *Chat) context(ctx context.Context, _ string) error {
	shares, window, err := c.Conversation.Window(ctx)
	if err != nil {
		return err
	}
	total := agent.Share{Label: "total"}
	for _, share := range shares {
		total.Bytes += share.Bytes
		total.Tokens += share.Tokens
	}
	full := float64(max(window, total.Tokens, 1))
	const besideBar = 50 // the other columns
	barWidth := 30
	if width := c.Terminal.Screen.width(); width > 0 {
		barWidth = min(barWidth, width-besideBar)
	}
	var rows [][]string
	for _, share := range append(shares, total) {
		row := []string{c.translate(share.Label)}
		if barWidth >= thinCell {
			row = append(row, bar(float64(share.Tokens)/full, barWidth))
		}
		size := fmt.Sprintf("%6.1f KB", float64(share.Bytes)/1000)
		rows = append(rows, append(row, size, fmt.Sprintf(c.translate("about %d tokens"), share.Tokens)))
	}
	c.Terminal.Screen.Table(rows)
	if window > 0 {
		c.say("the window holds %d tokens", window)
	}
	return nil
}

func (c *Chat) trace(_ context.Context, state string) error {
	switch {
	case state == "" && c.Terminal.Screen.tracing():
		state = "off"
	case state == "":
		state = "on"
	case state != "on" && state != "off":
		return errors.New("/trace takes on or off")
	}
	c.Terminal.Screen.SetTrace(state == "on")
	if state == "on" {
		c.note("the trace is on")
	} else {
		c.note("the trace is off")
	}
	return nil
}

func (c *Chat) flow(ctx context.Context, args string) error {
	words, err := textutil.SplitWords(args)
	expect := slices.Contains(words, "--expect")
	words = slices.DeleteFunc(words, func(word string) bool { return word == "--expect" })
	if err != nil || len(words) != 2 || words[0] != "save" {
		return fault.WithHint(errors.New("write it as /flow save FILE"),
			"quote a name that has spaces; --expect adds checks on the results")
	}
	path := words[1]
	if err := c.Conversation.SaveFlow(ctx, path, expect); err != nil {
		return err
	}
	c.note("saved the flow as %s; `agentchat flow run` runs it", path)
	return nil
}
