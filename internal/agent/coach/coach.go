// Package coach guides a small model: it narrows what each reply may be, reminds the model of its task, and helps
// it with the files of the working folder. Nothing else in the program knows these rules.
package coach

import (
	"context"
	"slices"

	"agentchat/internal/base/ask"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Coach guides the requests to one model. Its zero value changes nothing.
type Coach struct {
	TextCalls    bool // the tools may have to be written into the prompt
	Constrained  bool // each reply is held to one call
	AllowRepeats bool // a call may be repeated any number of times
	Folder       string
	// Serves reports whether the paths of a tool are those of Folder.
	Serves func(*tools.Tool) bool
	// Changed returns the files that the turn has changed on disk.
	Changed func() []string
	Ask     ask.Func
}

// Wrap returns a model whose every request is guided.
func (c Coach) Wrap(model loop.Model) loop.Model { return coached{c, model} }

type coached struct {
	coach Coach
	model loop.Model
}

func (m coached) Reply(ctx context.Context, request loop.Request, events trace.Sink) (*loop.Message, error) {
	chat := request.Messages
	request, turn := m.coach.guide(request)
	if request.Constraint == nil {
		return m.model.Reply(ctx, request, events)
	}
	if request.IsLast {
		events.Sayf(trace.Warning, "the turn is at its step limit, so the model must answer now, finished or not")
	}
	filter := markFilter{events: events}
	defer filter.flush()
	reply, err := m.model.Reply(ctx, request, filter.show)
	if err != nil {
		return nil, err
	}
	reply.Text = withoutMarks(reply.Text)
	for i := range reply.Calls {
		m.coach.review(&reply.Calls[i], turn, chat)
	}
	return reply, nil
}

// Guide returns request with the tools that are worth describing, and with what its reply is held to.
func (c Coach) Guide(request loop.Request) loop.Request {
	request, _ = c.guide(request)
	return request
}

func (c Coach) guide(request loop.Request) (loop.Request, *progress) {
	if len(request.Tools) == 0 || !c.TextCalls && !c.Constrained {
		return request, nil
	}
	request.Described = describedTools(request)
	if !c.Constrained {
		return request, nil
	}
	turn := newProgress(slices.Clip(request.Tools))
	reminders := map[int]string{}
	var shown []*loop.Message
	for i, m := range request.Messages {
		if isTakenBack(request.Messages, i) {
			turn.takeBack(m.Calls)
			continue
		}
		turn.learn(m, request.Briefed)
		turn.add(m)
		resultFollows := i+1 < len(request.Messages) && request.Messages[i+1].Role == loop.Tool
		if m.Role == loop.Tool && !resultFollows {
			reminders[len(shown)] = turn.reminder()
		}
		shown = append(shown, m)
	}
	request.Messages = withLooksFirst(shown)
	whole := request // what the reply may call
	whole.Tools = turn.offered
	whole.Described = slices.Concat(request.Described, request.Briefed)
	request.Constraint = &loop.Constraint{
		Schema:    c.replySchema(whole, turn),
		Answer:    answerName(whole.Tools),
		Decline:   declineName(whole.Tools),
		Rules:     constrainedRules(whole.Tools),
		Reminders: reminders,
	}
	return request, turn
}

// fewTools is how many tools of servers leave room for the samples.
const fewTools = 10

// describedTools leaves out the samples beside many real tools, where they would only mislead.
func describedTools(request loop.Request) []*tools.Tool {
	served := 0
	for _, tool := range request.Tools {
		if tool.Server != nil {
			served++
		}
	}
	return slices.DeleteFunc(slices.Clone(request.Tools), func(tool *tools.Tool) bool {
		isNoise := tool.Sample && served > fewTools || isSpare(tool, request.Tools)
		return isNoise && tool.Name != request.ToolChoice
	})
}

// isSpare reports whether we added tool, to read resources, to a server that has reading tools of its own.
func isSpare(tool *tools.Tool, offered []*tools.Tool) bool {
	isOwnReader := func(other *tools.Tool) bool {
		return other.Definition != nil && other.ReadOnly && isBeside(tool, other)
	}
	return tool.Definition == nil && !tool.Skill && slices.ContainsFunc(offered, isOwnReader)
}
