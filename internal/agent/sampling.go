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

// Sample lets a server use the model, if the user consents. The model sees neither the chat nor any tool.
func (m *Model) Sample(
	ctx context.Context, server *tools.Server, sampling tools.Sampling,
) (text, modelName string, err error) {
	if err := m.Need(); err != nil {
		return "", "", err
	}
	request := m.samplingRequest(ctx, server, sampling)
	if !m.maySample(ctx, server, request, sampling.MaxTokens) {
		m.caller.Events(trace.Event{
			Type: trace.Guard,
			Text: "refused to let " + server.Name + " use the model",
			Hint: "--allow-sampling " + server.Name + " allows it",
		})
		return "", "", errors.New("the user did not allow sampling")
	}

	client, err := m.client.Limited(sampling.MaxTokens)
	if err != nil {
		return "", "", err
	}
	defer client.Close()
	reply, err := m.askAside(ctx, client, request)
	if err == nil && reply.Ending == loop.TooLong {
		return reply.Text, client.Name(), tools.ErrMaxTokens
	}
	if err == nil {
		err = reply.Ending.Err()
	}
	if err != nil {
		m.caller.Events.Report(trace.Warning, err)
		return "", "", errors.New("the model did not answer") // the details are the user's, not the server's
	}
	return reply.Text, client.Name(), nil
}

// samplingRequest passes what the server wrote through the guard, as a result would be.
func (m *Model) samplingRequest(
	ctx context.Context, server *tools.Server, sampling tools.Sampling,
) loop.Request {
	source := guard.Source{Server: server, What: "a sampling request of " + server.Name}
	admit := func(content tools.Result) string {
		return m.guard.Admit(ctx, source, content, guard.Whole).String()
	}
	request := loop.Request{System: admit(tools.Result{Text: sampling.System})}
	for _, part := range sampling.Messages {
		message := &loop.Message{Role: roleOf(part), Text: admit(part.Content), Images: part.Content.Images}
		request.Messages = append(request.Messages, message)
	}
	return request
}

// roleOf keeps a server from speaking as anyone but the user or the assistant.
func roleOf(part tools.PromptMessage) loop.Role {
	if part.Role == string(loop.Assistant) {
		return loop.Assistant
	}
	return loop.User
}

func (m *Model) maySample(ctx context.Context, server *tools.Server, request loop.Request, tokens int) bool {
	for _, glob := range m.host.options.Guard.AllowSampling {
		if matched, _ := path.Match(glob, server.Name); matched {
			return true
		}
	}
	lines := []string{
		locale.Sprintf("🛡 The server %s wants to use your model, for up to %d tokens:", server.Name, tokens),
		request.System,
	}
	for _, part := range request.Messages {
		lines = append(lines, string(part.Role)+": "+part.Text)
	}
	return m.caller.Ask.Confirm(ctx, strings.Join(lines, "\n"), "Send it?")
}
