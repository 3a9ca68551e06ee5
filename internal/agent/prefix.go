package agent

import (
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/agent/budget"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// This file keeps each request an extension of the last, which is what providers cache.

// plan says how the next request goes on from the last, after the budget's Offer. It leaves the chat as it is.
func (c *Conversation) plan(system string) budget.Plan {
	model := c.Model.settings.Model
	return c.budget.Plan(budget.Past{
		Prefix:   c.chat.Prefix(),
		Messages: c.chat.Messages(),
		Model:    fmt.Sprintln(model.Provider, model.Name, c.Model.callsByName()),
		System:   system,
		News:     systemNews,
	})
}

// extend gives request the chat's prefix, and has the last message tell what that lacks.
func (c *Conversation) extend(request loop.Request) loop.Request {
	plan := c.plan(request.System)
	if plan.Prefix != c.chat.Prefix() {
		c.chat.SetPrefix(plan.Prefix)
	}
	if plan.Briefing != nil {
		c.chat.Brief(plan.Briefing)
	}
	request.System = plan.Prefix.System
	request.Tools = plan.Listed
	request.Briefed = plan.Briefed
	return request
}

// callsByName reports whether the model writes its calls as text, and so needs no list to call a tool.
func (m *Model) callsByName() bool { return isTrue(m.settings.Model.ConstrainedCalls) }

// spellOut returns messages as the model is sent them: with their briefings, and their calls as it wrote them.
func (m *Model) spellOut(messages []*loop.Message) []*loop.Message {
	messages = slices.Clone(messages)
	kept := make(map[*loop.Message]*loop.Message, len(m.spelled))
	for i, message := range messages {
		isWrapped := slices.ContainsFunc(message.Calls, func(call loop.Call) bool { return call.Via != "" })
		if message.Briefings == nil && (!isWrapped || m.callsByName()) {
			continue
		}
		messages[i] = m.spelled[message]
		if messages[i] == nil {
			messages[i] = spelledOut(*message)
		}
		kept[message] = messages[i]
	}
	m.spelled = kept
	return messages
}

func spelledOut(m loop.Message) *loop.Message {
	m.Calls = slices.Clone(m.Calls)
	for i, call := range m.Calls {
		if call.Via != "" {
			m.Calls[i].Name = call.Via
			m.Calls[i].Args = fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, rawjson.Encode(call.Name), call.Args)
		}
	}
	for _, briefing := range m.Briefings {
		notice := loop.Attachment{Kind: loop.Notice, URI: "agentchat", Content: tools.Result{Text: briefing.Text}}
		if m.Result == nil {
			m.Attachments = append(slices.Clip(m.Attachments), notice)
			continue
		}
		m.Result = new(*m.Result)
		m.Result.Advice = strings.TrimSpace(m.Result.Advice + "\n" + notice.Wrap(briefing.Text))
	}
	return &m
}
