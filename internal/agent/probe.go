package agent

import (
	"context"

	"agentchat/internal/base/schema"
	"agentchat/internal/config"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Probe is what one request showed of a model.
type Probe struct {
	Name   string
	Reply  *loop.Message
	Window int // in tokens, as the endpoint tells it; 0 if it does not
}

// ProbeModel asks the model to call a tool.
func (e *Env) ProbeModel(ctx context.Context, settings config.Resolved, flags ModelOptions) (Probe, error) {
	client, err := e.newClient(settings, flags)
	if err != nil {
		return Probe{}, err
	}
	defer client.Close()
	type args struct {
		City string `json:"city"`
	}
	weather := &tools.Tool{Name: "get_weather", Description: "Get the weather in a city.", Schema: schema.For[args]()}
	reply, err := newCoach(settings, flags).Wrap(client).Reply(ctx, loop.Request{
		Tools:    []*tools.Tool{weather},
		Messages: []*loop.Message{{Role: loop.User, Text: "What is the weather in Paris? Use the tool."}},
	}, trace.Discard)
	if err == nil {
		err = reply.Ending.Err()
	}
	if err != nil {
		return Probe{}, err
	}
	return Probe{Name: client.Name(), Reply: reply, Window: client.Window(ctx)}, nil
}

// CheckModel fails if settings name no model, or one that no client could be made for.
func (e *Env) CheckModel(settings config.Resolved, flags ModelOptions) error {
	if settings.Model.BaseURL == "" {
		return ErrNoModel
	}
	client, err := e.newClient(settings, flags)
	if err == nil {
		client.Close()
	}
	return err
}
