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
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/guard"
	"agentchat/internal/model"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Conversation is everything that belongs to one chat: its user, its model, its messages, and what the guard and
// the budget know about it. Its methods are called one at a time.
type Conversation struct {
	*scope
	Model       *Model
	History     *History
	Attachments *Attachments
	Library     *Library
	Permissions *Permissions
	Disk        *Disk

	isNested bool                          // its guard is another's
	wanted   *AnswerSchema                 // nil unless this turn must give a JSON value
	steering func(context.Context) []Input // nil if nobody types during a turn
}

// scope is what the parts of a conversation have in common.
type scope struct {
	host    *Host
	options ChatOptions
	caller  *tools.Caller
	guard   *guard.Session

	// These start afresh with each chat.
	chat     *chat.Chat
	budget   *budget.Budget
	executor *executor.Executor
}

// ConversationOptions say whom a conversation is with.
type ConversationOptions struct {
	// Caller is how calls reach the user. Without Events they go to the host's, and without Sample to the Model.
	Caller tools.Caller
	Model  config.Resolved // the zero value for none
	Chat   ChatOptions
	// Within makes it a part of another's turn, with messages of its own and that one's caller and guard.
	Within *Conversation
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
	for i, server := range servers {
		servers[i].Spec.Disabled = server.Spec.Disabled || slices.Contains(options.Servers.Disabled, server.Spec.Name)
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
	host.Catalogue.guidance = guidance
	user := tools.Caller{Ask: env.Ask}
	conversation, err := host.NewConversation(ConversationOptions{Caller: user, Model: settings, Chat: options.Chat})
	if err != nil {
		host.Close()
		return nil, nil, err
	}
	host.Servers.Start(servers)
	return host, conversation, nil
}

// NewConversation opens a new or a saved chat over the host's tools. It is the one way to make a Conversation.
func (h *Host) NewConversation(options ConversationOptions) (*Conversation, error) {
	s := &scope{host: h, options: options.Chat}
	c := &Conversation{
		scope: s, Model: &Model{scope: s}, History: &History{s}, Library: &Library{s}, Permissions: &Permissions{s},
	}
	c.Disk = &Disk{scope: s}
	c.Attachments = &Attachments{scope: s, model: c.Model, library: c.Library}
	if outer := options.Within; outer != nil {
		c.isNested = true
		s.caller = outer.caller
		s.guard = outer.guard
	} else {
		s.caller = c.complete(options.Caller)
		s.guard = h.policy.NewSession(s.caller)
	}
	if err := c.Model.use(options.Model); err != nil {
		return nil, err
	}
	if err := c.Attachments.readNamedFiles(); err != nil {
		return nil, err
	}
	opened, err := c.openChat()
	if err != nil {
		return nil, err
	}
	c.useChat(opened)
	return c, nil
}

// complete fills in what a front end has left out of caller.
func (c *Conversation) complete(caller tools.Caller) *tools.Caller {
	events := c.host.env.Events
	if caller.Events != nil {
		events = c.host.env.redacting(caller.Events)
	}
	caller.Events = func(e trace.Event) {
		if e.Type == trace.ToolCall {
			e.Number = c.chat.CallNumber(e.ID) // the one that History.Show takes
		}
		events(e)
	}
	if caller.Sample == nil {
		caller.Sample = c.Model.Sample
	}
	if caller.Transcript == nil {
		caller.Transcript = func() string { return c.chat.Transcript() }
	}
	if caller.BadResult == nil && c.host.options.Servers.CheckResults {
		caller.BadResult = func(problem string) { events.Sayf(trace.Warning, "%s", problem) }
	}
	return &caller
}

func (c *Conversation) openChat() (*chat.Chat, error) {
	id, err := c.host.env.FindChat(c.options)
	if err != nil {
		return nil, err
	}
	if id == "" {
		return chat.New(c.chatOptions()), nil
	}
	return chat.Resume(c.chatOptions(), id)
}

func (c *Conversation) chatOptions() chat.Options {
	env := c.host.env
	return chat.Options{
		Dir:       env.Paths.Chats(),
		NoSave:    c.options.NoSave,
		Typed:     c.options.Typed,
		Folder:    env.Folder.Dir,
		Events:    c.caller.Events,
		Redact:    env.Secrets.Text,
		Setup:     c.setupToSave,
		Summarise: c.Model.summarise,
	}
}

// useChat gives next a budget and an executor of its own.
func (c *Conversation) useChat(next *chat.Chat) {
	flags := c.host.options.Model
	pinned := slices.Concat(flags.PinnedTools, c.host.env.File.PinnedTools, []string{skills.ToolName})
	if !slices.Contains([]string{"", "auto", "none", "required"}, flags.ToolChoice) {
		pinned = append(pinned, flags.ToolChoice)
	}
	if !c.isNested {
		c.guard.Begin(next.Notes(), next.Note)
	}
	c.chat = next
	c.Attachments.holdAttachments(next.Messages()...) // an older release saved no note of them
	c.budget = budget.New(budget.Options{
		Table:    c.host.Catalogue.Table,
		Events:   c.caller.Events,
		ToolSize: c.Model.toolSize,
		ByName:   c.Model.callsByName,
		MaxTools: model.MaxTools,
		Always:   c.host.Catalogue.isWorkspaceTool,
		Pinned:   pinned,
		Folder:   next.Folder,
		Prefix:   next.Prefix,
		Guard:    c.guard,
	})
	c.executor = executor.New(c.caller, c.guard, c.budget)
	c.executor.ProtectFiles(executor.Files{
		Folders:     c.host.Catalogue.foldersOf,
		IsWorkspace: c.host.Catalogue.isWorkspace,
		Messages:    next.Messages,
		Secrets:     c.host.env.Secrets,
		Unmask:      c.guard.Unmask,
	})
	if !c.isNested { // a flow has a journal and an undo of its own
		c.executor.SaveWith(c.Disk)
	}
	c.Model.fit()
	c.Attachments.attached = nil
	c.Attachments.rearm()
}

// NewChat starts a fresh chat with the same model.
func (c *Conversation) NewChat() {
	c.Disk.close()
	c.chat.Close()
	c.useChat(chat.New(c.chatOptions()))
}

// Resume goes on with the saved chat that has this name or id, with the same model and servers.
// If that fails, the present chat stays.
func (c *Conversation) Resume(name string) error {
	id, err := chat.Find(c.host.env.Paths.Chats(), name)
	if err != nil || id == c.chat.ID() {
		return err
	}
	next, err := chat.Resume(c.chatOptions(), id)
	if err != nil {
		return err
	}
	c.Disk.close()
	c.chat.Close()
	c.useChat(next)
	return nil
}

// Status is how a conversation stands.
type Status struct {
	ChatID   string // "" until it has been saved
	Model    string // "" if there is none, or the endpoint is yet to be asked
	Messages int
	LastText string
	Usage    trace.Usage // with summaries and sampling

	MayHaveWritten bool // a tool that is not read-only has been called
}

// Status reports on the conversation.
func (c *Conversation) Status() Status {
	messages := c.chat.Messages()
	status := Status{ChatID: c.chat.ID(), Messages: len(messages), Usage: c.chat.Usage()}
	status.MayHaveWritten = c.executor.MayHaveWritten()
	if c.Model.client != nil {
		status.Model = c.Model.client.Name()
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
	table, err := c.host.Catalogue.Table(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	tool, err := table.Find(name)
	if err != nil {
		return tools.Result{}, fault.Usage(err, locale.InChat("/tools", "`agentchat mcp list`")+" shows the names")
	}
	return c.Run(ctx, tool, tools.Call{Args: rawjson.Compact(args), Author: tools.ByUser}), nil
}

// Run runs a call that no model wrote, through the guard. It is safe for concurrent use.
func (c *Conversation) Run(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
	return c.executor.Run(ctx, tool, call)
}

// Env returns the surroundings that the conversation runs in.
func (c *Conversation) Env() *Env { return c.host.env }

// Close saves the chat.
func (c *Conversation) Close() {
	c.Disk.close()
	c.chat.Close()
	if c.Model.client != nil {
		c.Model.client.Close()
	}
}
