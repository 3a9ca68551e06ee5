// Package coach guides a small model: it narrows what each reply may be, reminds the model of its task, and helps
// it with the files of the working folder. Nothing else in the program knows these rules.
package coach

import (
	"context"
	"slices"
	"strings"

	"agentchat/internal/base/ask"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Coach guides the requests to one model. Its zero value changes nothing.
type Coach struct {
	TextCalls    bool // the tools may have to be written into the prompt
	Constrained  bool // each reply is held to one call
	Vision       bool
	AllowRepeats bool   // a call may be repeated any number of times
	Folder       string // the working folder, where relative paths start
	Ask          ask.Func
}

// Wrap returns a model whose every request is guided.
func (c Coach) Wrap(model loop.Model) loop.Model { return coached{c, model} }

type coached struct {
	coach Coach
	model loop.Model
}

func (m coached) Reply(ctx context.Context, request loop.Request, events trace.Sink) (*loop.Message, error) {
	return m.model.Reply(ctx, m.coach.Guide(request), events)
}

// Guide returns request with the tools that are worth describing, and with what its reply is held to.
func (c Coach) Guide(request loop.Request) loop.Request {
	if len(request.Tools) == 0 || !c.TextCalls && !c.Constrained {
		return request
	}
	request.Described = describedTools(request)
	if !c.Constrained {
		return request
	}
	turn := newProgress(slices.Clip(request.Tools))
	reminders := map[int]string{}
	for i, m := range request.Messages {
		turn.learn(m, request.Briefed)
		turn.add(m)
		resultFollows := i+1 < len(request.Messages) && request.Messages[i+1].Role == loop.Tool
		if m.Role == loop.Tool && !resultFollows {
			reminders[i] = turn.reminder()
		}
	}
	whole := request // what the reply may call
	whole.Tools = turn.offered
	whole.Described = slices.Concat(request.Described, request.Briefed)
	request.Constraint = &loop.Constraint{
		Schema:    c.replySchema(whole, turn),
		Answer:    answerName(whole.Tools),
		Rules:     constrainedRules(whole.Tools),
		Reminders: reminders,
	}
	return request
}

// fewTools is how many tools of servers leave room for the samples.
const fewTools = 10

// describedTools leaves out what would only mislead: replaced tools, and the samples beside many real tools.
func describedTools(request loop.Request) []*tools.Tool {
	served := 0
	for _, tool := range request.Tools {
		if tool.Server != nil {
			served++
		}
	}
	return slices.DeleteFunc(slices.Clone(request.Tools), func(tool *tools.Tool) bool {
		misleads := isReplaced(tool, request.Tools) || tool.Sample && served > fewTools
		return misleads && tool.Name != request.ToolChoice
	})
}

// isReplaced reports whether tool calls itself deprecated, and names another that is offered.
func isReplaced(tool *tools.Tool, offered []*tools.Tool) bool {
	_, advice, deprecated := strings.Cut(strings.ToLower(tool.Description), "deprecated")
	return deprecated && slices.ContainsFunc(offered, func(other *tools.Tool) bool {
		return other != tool && other.OwnName != "" && strings.Contains(advice, strings.ToLower(other.OwnName))
	})
}
