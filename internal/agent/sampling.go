package agent

import (
	"context"
	"errors"
	"path"
	"strings"

	"agentchat/internal/base/locale"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// sample lets a server use the model, if the user consents. The model sees neither the chat nor any tool.
func (c *Conversation) sample(
	ctx context.Context, server *tools.Server, sampling tools.Sampling,
) (text, modelName string, err error) {
	if err := c.NeedModel(); err != nil {
		return "", "", err
	}
	request := c.samplingRequest(ctx, server, sampling)
	if !c.maySample(ctx, server, request, sampling.MaxTokens) {
		c.caller.Events(trace.Event{
			Type: trace.Guard,
			Text: "refused to let " + server.Name + " use the model",
			Hint: "--allow-sampling " + server.Name + " allows it",
		})
		return "", "", errors.New("the user did not allow sampling")
	}

	client, err := c.client.Limited(sampling.MaxTokens)
	if err != nil {
		return "", "", err
	}
	defer client.Close()
	reply, err := c.askAside(ctx, client, request)
	if err == nil && reply.Ending == loop.TooLong {
		return reply.Text, client.Name(), tools.ErrMaxTokens
	}
	if err == nil {
		err = reply.Ending.Err()
	}
	if err != nil {
		c.caller.Events.Report(trace.Warning, err)
		return "", "", errors.New("the model did not answer") // the details are the user's, not the server's
	}
	return reply.Text, client.Name(), nil
}

// samplingRequest passes what the server wrote through the guard, as a result would be.
func (c *Conversation) samplingRequest(
	ctx context.Context, server *tools.Server, sampling tools.Sampling,
) loop.Request {
	source := guard.Source{Server: server, What: "a sampling request of " + server.Name}
	admit := func(content tools.Result) string {
		return c.guard.Admit(ctx, source, content, guard.Whole).String()
	}
	request := loop.Request{System: admit(tools.Result{Text: sampling.System})}
	for _, m := range sampling.Messages {
		message := &loop.Message{Role: roleOf(m), Text: admit(m.Content), Images: m.Content.Images}
		request.Messages = append(request.Messages, message)
	}
	return request
}

// roleOf keeps a server from speaking as anyone but the user or the assistant.
func roleOf(m tools.PromptMessage) loop.Role {
	if m.Role == string(loop.Assistant) {
		return loop.Assistant
	}
	return loop.User
}

func (c *Conversation) maySample(ctx context.Context, server *tools.Server, request loop.Request, tokens int) bool {
	for _, glob := range c.host.options.Guard.AllowSampling {
		if matched, _ := path.Match(glob, server.Name); matched {
			return true
		}
	}
	lines := []string{
		locale.Sprintf("🛡 The server %s wants to use your model, for up to %d tokens:", server.Name, tokens),
		request.System,
	}
	for _, m := range request.Messages {
		lines = append(lines, string(m.Role)+": "+m.Text)
	}
	return c.caller.Ask.Confirm(ctx, strings.Join(lines, "\n"), "Send it?")
}
