package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentchat/internal/budget"
	"agentchat/internal/chat"
	"agentchat/internal/fault"
	"agentchat/internal/loop"
	"agentchat/internal/model"
	"agentchat/internal/schema"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// defaultSystem is short, because it is sent with every request and small models follow few words best.
const defaultSystem = "You are a helpful assistant. Use the tools when they help, and answer in the user's language."

// A Session is a conversation with a model over a Host's tools.
type Session struct {
	*Host
	Chat *chat.Chat

	models   models
	box      *budget.Box
	pending  []string     // resources to attach to the next message
	attached []attachment // resources that the chat holds
	versions map[attachment]int
}

// Open starts the servers in the background and opens the chat. It sends nothing to the model.
func Open(ctx context.Context, env *Env, options Options) (s *Session, err error) {
	s = &Session{}
	settings, err := env.Settings(ctx, options.Model.Model, options.Model.Profile)
	if err != nil {
		return nil, err
	}
	servers, err := env.Servers(ctx, options.Servers)
	if err != nil {
		return nil, err
	}
	hooks := Hooks{Transcript: func() string { return s.Guard.Redact(s.Chat.Transcript()) }}
	if env.Ask != nil || len(options.Guard.AllowSampling) > 0 {
		hooks.Sample = s.sample
	}
	s.Host, err = NewHost(env, options, hooks)
	if err != nil {
		return nil, err
	}
	err = s.use(settings)
	if err == nil {
		err = s.openChat()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Start(servers)
	return s, nil
}

func (s *Session) chatOptions() chat.Options {
	return chat.Options{Dir: s.Paths.Chats(), NoSave: s.options.Chat.NoSave, Folder: s.Folder.Dir,
		Events: s.Events, Redact: s.Guard.Redact, Summarise: s.summarise}
}

func (s *Session) openChat() (err error) {
	var id string
	switch flags := s.options.Chat; {
	case flags.Resume != "":
		id, err = chat.Find(s.Paths.Chats(), flags.Resume)
	case flags.Continue:
		id, err = chat.Latest(s.Paths.Chats(), s.Folder.Dir)
	default:
		s.NewChat()
		return nil
	}
	if err != nil {
		return err
	}
	resumed, err := chat.Resume(s.chatOptions(), id)
	if err == nil {
		s.begin(resumed)
	}
	return err
}

// NewChat starts a fresh conversation with the same servers.
func (s *Session) NewChat() { s.begin(chat.New(s.chatOptions())) }

func (s *Session) begin(next *chat.Chat) {
	if s.Chat != nil {
		s.Chat.Close()
		s.Rewrap() // masks in the servers' instructions belong to a chat
	}
	s.Chat = next
	s.attached = nil
	s.versions = map[attachment]int{}
	s.pending = slices.Clone(s.options.Chat.Resources)
	next.SetWindow(s.models.settings.ContextWindow)
	s.Guard.Begin(next.Notes(), next.Note)
	s.box = s.newBox(next)
}

func (s *Session) newBox(c *chat.Chat) *budget.Box {
	flags := s.options.Model
	pinned := slices.Concat(flags.PinnedTools, s.File.PinnedTools)
	if !slices.Contains([]string{"", "auto", "none", "required"}, flags.ToolChoice) {
		pinned = append(pinned, flags.ToolChoice)
	}
	return budget.New(budget.Options{Table: s.Table, Events: s.Events, Folder: c.Folder, Rescan: s.Guard.Rescan, Trim: schema.Trim,
		ToolBudget: flags.ToolBudget, ResultBudget: flags.ResultBudget, MaxTools: model.MaxTools, Pinned: pinned})
}

func (s *Session) system() string {
	return s.Guard.Redact(cmp.Or(s.options.Model.System, defaultSystem)) + s.instructions()
}

func (s *Session) newLoop(history loop.History, box loop.Toolbox, events trace.Sink) *loop.Loop {
	return &loop.Loop{Model: s.models.client, Tools: box, History: history, Events: events, System: s.system,
		MaxSteps: s.options.Model.MaxSteps, ToolChoice: s.options.Model.ToolChoice}
}

// Send runs a turn on text. Only the part that the user typed can attach resources:
// what was pasted or piped in may be a stranger's.
func (s *Session) Send(ctx context.Context, text, typed string) error {
	return s.turn(ctx, func() ([]*loop.Message, error) {
		return s.withAttachments(ctx, typed, &loop.Message{Role: loop.User, Text: text})
	})
}

// SendPrompt runs a turn on a server's prompt.
func (s *Session) SendPrompt(ctx context.Context, prompt Prompt, words []string) error {
	return s.turn(ctx, func() ([]*loop.Message, error) {
		filled, err := s.Fill(ctx, prompt, words)
		if err != nil {
			return nil, err
		} else if len(filled) == 0 {
			return nil, fmt.Errorf("the prompt %s is empty", prompt.Name)
		}
		var messages []*loop.Message
		for _, m := range filled {
			content := s.admit(prompt.From, "the prompt "+prompt.Name, m.Content)
			role := loop.User
			if m.Role == string(loop.Assistant) {
				role = loop.Assistant
			}
			if last := len(messages) - 1; last < 0 || messages[last].Role != role {
				messages = append(messages, &loop.Message{Role: role, Text: content.String(), Images: content.Images})
			} else {
				messages[last].Text += "\n\n" + content.String()
				messages[last].Images = append(messages[last].Images, content.Images...)
			}
		}
		return s.withAttachments(ctx, "", messages...)
	})
}

// Undo takes back the last turn, and reports whether there was one.
func (s *Session) Undo() bool {
	undone := s.Chat.Undo()
	if len(s.Chat.Messages()) == 0 {
		s.pending = slices.Clone(s.options.Chat.Resources)
	}
	return undone
}

// Retry answers the user's last message again.
func (s *Session) Retry(ctx context.Context) error {
	return s.turn(ctx, func() ([]*loop.Message, error) {
		if !s.Chat.Rewind() {
			return nil, errors.New("there is nothing to retry")
		}
		// It may hold a resource or a prompt, whose hit counts in this turn too.
		messages := s.Chat.Messages()
		s.Guard.Rescan("the message", tools.Result{Text: messages[len(messages)-1].Text + fmt.Sprint(messages[len(messages)-1].Contents())})
		return nil, nil
	})
}

// turn reports its own failure, so that the result is always the last event. Its error wraps ErrReported.
func (s *Session) turn(ctx context.Context, input func() ([]*loop.Message, error)) error {
	answer, err := s.answer(ctx, input)
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		s.Events.Report(trace.Error, err)
	}
	s.Events(trace.Event{Type: trace.Result, Text: answer, Failed: err != nil, Chat: s.Chat.ID()})
	if err != nil {
		return errors.Join(ErrReported, err)
	}
	return nil
}

func (s *Session) answer(ctx context.Context, input func() ([]*loop.Message, error)) (string, error) {
	if err := s.NeedModel(); err != nil {
		return "", err
	}
	s.Guard.NewTurn()
	messages, err := input()
	if err != nil {
		return "", err
	}
	for _, m := range messages {
		m.Text = s.Guard.Redact(m.Text) // a model that has not seen the key cannot pass it on
		s.Chat.Add(m)
	}
	return s.newLoop(s.Chat, s.box, s.Events).Turn(ctx)
}

// ErrNoModel says how to set one.
var ErrNoModel = fault.Usage(errors.New("no model is set"),
	"set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL, or give --provider (such as ollama) or --base-url; `make run` in the source folder sets up a local model")

// NeedModel returns ErrNoModel if there is none.
func (s *Session) NeedModel() error {
	if s.models.client == nil {
		return ErrNoModel
	}
	return nil
}

// Close saves the chat and stops the servers.
func (s *Session) Close() {
	s.Host.Close()
	if s.Chat != nil {
		s.Chat.Close()
	}
	if s.models.client != nil {
		s.models.client.Close()
	}
}
