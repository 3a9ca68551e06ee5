package repl

import (
	"context"
	"slices"

	"agentchat/internal/agent"
	"agentchat/internal/agent/skills"
	"agentchat/internal/base/textutil"
)

// A command reads its arguments, calls one method of the host or the conversation, and draws what that returns.
type command struct {
	name, alias, args, help string
	run                     func(ctx context.Context, args string) error
	complete                func(earlier []string) []string // the candidates for the argument after these; may be nil
	onlyLooks               bool                            // it makes no difference to the messages after it
}

// A menu is all that may follow a slash: our commands, the skills and the servers' prompts.
type menu struct {
	voice
	Host     *agent.Host
	commands []command
}

func newMenu(c *Chat) *menu {
	m := &menu{voice: c.voice, Host: c.Host}
	chats := chatCommands{c.voice, c.Terminal, c.Conversation, c.Resume}
	disk := diskCommands{c.voice, c.Conversation}
	models := modelCommands{c.voice, c.Host, c.Conversation}
	results := resultCommands{c.voice, c.Conversation}
	servers := serverCommands{c.voice, c.Host, c.Conversation}
	m.commands = []command{
		{name: "help", help: "list the commands, the skills and the servers' prompts", run: m.help, onlyLooks: true},
		{name: "new", help: "start a new conversation", run: chats.newChat},
		{name: "resume", args: "[NAME]", help: "go on with a saved chat, picked from a list or by name",
			run: chats.resume},
		{name: "name", args: "[NAME]", help: "name this chat, to find it again", run: chats.name},
		{name: "retry", help: "answer the last message again", run: chats.retry},
		{name: "undo", help: "take back the last turn", run: disk.undo},
		{name: "diff", help: "show what this chat has changed on disk", run: disk.diff, onlyLooks: true},
		{name: "rewind", args: "[N]", help: "take back the last turn, or N turns, with the files", run: disk.rewind},
		{name: "redo", help: "take back a rewind", run: disk.redo},
		{name: "edit", args: "[TEXT]", help: "write a message in $EDITOR", run: chats.edit},
		{name: "model", args: "[NAME]", help: "list the models, or switch to a model, a profile or provider:model",
			run: models.model, complete: first(c.Conversation.Model.Profiles)},
		{name: "compact", args: "[WHAT TO KEEP]", help: "replace the conversation with a summary",
			run: chats.compact},
		{name: "usage", help: "show the tokens used, and their cost", run: models.usage, onlyLooks: true},
		{name: "show", args: "[N]", help: "print the latest call, or call N, with its whole result",
			run: results.show, onlyLooks: true},
		{name: "copy", help: "copy the last answer", run: results.copyAnswer, onlyLooks: true},
		{name: "export", args: "FILE", help: "write the chat to a file", run: results.export},
		{name: "context", help: "show where the context window goes", run: models.context, onlyLooks: true},
		{name: "trace", args: "[on|off]", help: "show every step, or stop showing them",
			run: results.trace, onlyLooks: true},
		{name: "tools", help: "list the tools and where each comes from", run: servers.tools, onlyLooks: true},
		{name: "call", args: "TOOL [JSON]", help: "run a tool yourself",
			run: servers.call, complete: first(c.Host.Catalogue.ToolNames)},
		{name: "flow", args: "save FILE", help: "write the calls so far as a flow that runs with no model",
			run: results.flow},
		{name: "resources", help: "list what @URI can attach", run: servers.resources, onlyLooks: true},
		{name: "mcp", alias: "servers", args: "[ACTION NAME]",
			help: "show the servers; reload, enable, disable, login or add one",
			run:  servers.mcp, complete: servers.completeMCP},
		{name: "auto", args: "[on|off]", help: "stop asking about what /rewind can undo", run: servers.auto},
		{name: "guard", args: "[revoke N]", help: "show the rules and approvals, or revoke one", run: servers.guard},
		{name: "trust", help: "review the definitions that have changed", run: servers.trust},
		{name: "exit", alias: "quit", help: "leave; so does Ctrl-D", run: exit},
	}
	return m
}

func (c *menu) find(name string) (command, bool) {
	for _, command := range c.commands {
		if name == command.name || name != "" && name == command.alias {
			return command, true
		}
	}
	return command{}, false
}

func (c *menu) onlyLooks(name string) bool {
	command, _ := c.find(name)
	return command.onlyLooks
}

// skillCommands returns the skills that /NAME loads. One with the name of a command of ours is left to the model.
func (c *menu) skillCommands() skills.Set {
	return slices.DeleteFunc(slices.Clone(c.Host.Catalogue.Skills()), func(skill skills.Skill) bool {
		_, isOurs := c.find(skill.Name)
		return isOurs
	})
}

func (c *menu) help(context.Context, string) error {
	var rows [][]string
	for _, command := range c.commands {
		rows = append(rows, []string{"/" + command.name + " " + command.args, c.translate(command.help)})
	}
	for _, skill := range c.skillCommands() {
		rows = append(rows, []string{"/" + skill.Name + " [TEXT]", textutil.Brief(skill.Description, 70)})
	}
	for _, prompt := range c.Host.Catalogue.Prompts() {
		usage := "/" + prompt.FullName
		for _, argument := range prompt.Arguments {
			usage += " " + argument + "="
		}
		rows = append(rows, []string{textutil.Brief(usage, 50), textutil.Brief(prompt.Description, 70)})
	}
	c.screen.Table(rows)
	c.say("@PATH attaches a file or a folder. !COMMAND runs a command and attaches its output.")
	c.say(`Tab completes. Shift-Enter, Ctrl-J, or " \" at the end of a line, starts another line. ` +
		"Type during a turn to steer it; Esc or Ctrl-C cancels it.")
	return nil
}

func exit(context.Context, string) error { return errExit }
