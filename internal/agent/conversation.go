package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/agent/budget"
	"agentchat/internal/agent/chat"
	"agentchat/internal/agent/executor"
	"agentchat/internal/agent/skills"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/model"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Conversation is everything that belongs to one chat: its user, its model, its messages, and what the guard and
// the budget know about it. Its methods are called one at a time.
type Conversation struct {
	host     *Host
	options  ConversationOptions
	caller   *tools.Caller
	guard    *guard.Session
	settings config.Resolved
	client   *model.Client // nil if no model is set
	told     toldWindow
	switched Setup         // what /model has changed
	wanted   *AnswerSchema // nil unless this turn must give a JSON value

	namedFiles []loop.Attachment             // those of --file, with which each chat begins
	steering   func(context.Context) []Input // nil if nobody types during a turn

	// These start afresh with each chat.
	chat        *chat.Chat
	budget      *budget.Budget
	executor    *executor.Executor
	pending     []string           // resources to attach to the next message
	attached    []attachedResource // resources that the chat holds
	waiting     []loop.Attachment  // files and commands' output for the next message
	skillBudget int                // bytes for the list of skills
}

// ConversationOptions say whom a conversation is with.
type ConversationOptions struct {
	Events trace.Sink      // nil for the host's
	Ask    ask.Func        // nil if there is nobody to ask
	Model  config.Resolved // the zero value for none
	Chat   ChatOptions
}

// Open starts the servers in the background, and opens a conversation with the command's own user.
// It sends nothing to the model. The caller closes both.
func Open(ctx context.Context, env *Env, options Options) (*Host, *Conversation, error) {
	settings, err := env.Settings(ctx, options.Model.Settings, options.Model.Profile)
	if err != nil {
		return nil, nil, err
	}
	options.Servers.Profile = cmp.Or(options.Model.Profile, env.File.Profile)
	servers, err := env.Servers(ctx, options.Servers)
	if err != nil {
		return nil, nil, err
	}
	guidance, err := env.loadGuidance(ctx, options.NoInstructions)
	if err != nil {
		return nil, nil, err
	}
	options.Servers.Sampling = true
	host, err := NewHost(env, options)
	if err != nil {
		return nil, nil, err
	}
	host.catalogue.guidance = guidance
	conversation, err := host.NewConversation(ConversationOptions{Ask: env.Ask, Model: settings, Chat: options.Chat})
	if err != nil {
		host.Close()
		return nil, nil, err
	}
	host.Start(servers)
	return host, conversation, nil
}

// NewConversation opens a new or a saved chat over the host's tools.
func (h *Host) NewConversation(options ConversationOptions) (*Conversation, error) {
	c := h.newConversation(options)
	if err := c.useModel(options.Model); err != nil {
		return nil, err
	}
	if err := c.readNamedFiles(); err != nil {
		return nil, err
	}
	opened, err := c.openChat()
	if err != nil {
		return nil, err
	}
	c.guard.Begin(opened.Notes(), opened.Note)
	c.useChat(opened)
	return c, nil
}

// Unsaved returns a conversation with the command's own user that has no model and leaves no file.
func (h *Host) Unsaved() *Conversation {
	c := h.newConversation(ConversationOptions{Ask: h.env.Ask, Chat: ChatOptions{NoSave: true}})
	c.useChat(chat.New(c.chatOptions()))
	return c
}

func (h *Host) newConversation(options ConversationOptions) *Conversation {
	c := &Conversation{host: h, options: options}
	c.caller = &tools.Caller{Events: h.env.Events, Ask: options.Ask, Sample: c.sample, Transcript: c.transcript}
	if options.Events != nil {
		c.caller.Events = h.env.redacting(options.Events)
	}
	c.caller.Events = c.numbering(c.caller.Events)
	if h.options.Servers.CheckResults {
		c.caller.BadResult = c.warnOfResult
	}
	c.guard = h.policy.NewSession(c.caller)
	return c
}

func (c *Conversation) openChat() (*chat.Chat, error) {
	env := c.host.env
	var id string
	var err error
	switch flags := c.options.Chat; {
	case flags.Resume != "":
		id, err = chat.Find(env.Paths.Chats(), flags.Resume)
	case flags.Continue && flags.Typed:
		id, err = chat.LatestTyped(env.Paths.Chats(), env.Folder.Dir)
	case flags.Continue:
		id, err = chat.Latest(env.Paths.Chats(), env.Folder.Dir)
	default:
		return chat.New(c.chatOptions()), nil
	}
	if err != nil {
		return nil, err
	}
	return chat.Resume(c.chatOptions(), id)
}

func (c *Conversation) chatOptions() chat.Options {
	env := c.host.env
	return chat.Options{
		Dir:       env.Paths.Chats(),
		NoSave:    c.options.Chat.NoSave,
		Typed:     c.options.Chat.Typed,
		Folder:    env.Folder.Dir,
		Events:    c.caller.Events,
		Redact:    env.Secrets.Text,
		Summarise: c.summarise,
	}
}

// useChat gives next a budget and an executor of its own.
func (c *Conversation) useChat(next *chat.Chat) {
	flags := c.host.options.Model
	pinned := slices.Concat(flags.PinnedTools, c.host.env.File.PinnedTools, []string{skills.ToolName})
	if !slices.Contains([]string{"", "auto", "none", "required"}, flags.ToolChoice) {
		pinned = append(pinned, flags.ToolChoice)
	}
	c.chat = next
	c.holdAttachments(next.Messages()...) // an older release saved no note of them
	c.budget = budget.New(budget.Options{
		Table:    c.host.catalogue.Table,
		Events:   c.caller.Events,
		ToolSize: c.toolSize,
		MaxTools: model.MaxTools,
		Pinned:   pinned,
		Folder:   next.Folder,
		Guard:    c.guard,
	})
	c.executor = executor.New(c.caller, c.guard, c.budget)
	c.executor.ProtectFiles(executor.Files{
		Folders:  c.host.catalogue.foldersOf,
		Messages: next.Messages,
		Secrets:  c.host.env.Secrets,
		Unmask:   c.guard.Unmask,
	})
	c.fitModel()
	c.attached = nil
	c.waiting = slices.Clone(c.namedFiles)
	c.pending = slices.Clone(c.options.Chat.Resources)
}

// NewChat starts a fresh chat with the same model.
func (c *Conversation) NewChat() {
	c.chat.Close()
	next := chat.New(c.chatOptions())
	c.guard.Begin(nil, next.Note)
	c.useChat(next)
}

func (c *Conversation) transcript() string { return c.host.env.Secrets.Text(c.chat.Transcript()) }

// Status is how a conversation stands.
type Status struct {
	ChatID   string // "" until it has been saved
	Model    string // "" if there is none, or the endpoint is yet to be asked
	Messages int
	LastText string
	Usage    trace.Usage // with summaries and sampling
}

// Status reports on the conversation.
func (c *Conversation) Status() Status {
	messages := c.chat.Messages()
	status := Status{ChatID: c.chat.ID(), Messages: len(messages), Usage: c.chat.Usage()}
	if c.client != nil {
		status.Model = c.client.Name()
	}
	for _, m := range messages {
		status.LastText = cmp.Or(m.Text, status.LastText)
	}
	return status
}

// Call runs a call that the user typed. name is the tool's name in the chat or, if only one has it, its own.
func (c *Conversation) Call(ctx context.Context, name, args string) (tools.Result, error) {
	args = cmp.Or(strings.TrimSpace(args), "{}")
	if !rawjson.IsObject(args) {
		err := fmt.Errorf("the arguments are not a JSON object: %s", textutil.Brief(args, 100))
		return tools.Result{}, fault.Usage(err, `write them like {"name": "value"}`)
	}
	table, err := c.host.catalogue.Table(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	tool, err := table.Find(name)
	if err != nil {
		return tools.Result{}, fault.Usage(err, locale.InChat("/tools", "`agentchat mcp list`")+" shows the names")
	}
	return c.executor.Run(ctx, tool, tools.Call{Args: rawjson.Compact(args), Author: tools.ByUser}), nil
}

// Close saves the chat.
func (c *Conversation) Close() {
	c.chat.Close()
	if c.client != nil {
		c.client.Close()
	}
}
