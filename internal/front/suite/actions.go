package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/config"
	"agentchat/internal/front/flow"
	"agentchat/internal/tools"
)

func readResource(ctx context.Context, c *agent.Conversation, tested *Case, o *observer) {
	result, err := c.Library.ReadResource(ctx, tested.Resource)
	o.performed("resources/read "+tested.Resource, tested.Args, result, err)
}

func getPrompt(ctx context.Context, host *agent.Host, c *agent.Conversation, tested *Case, o *observer) {
	prompt, err := host.Catalogue.FindPrompt(ctx, tested.GetPrompt)
	if err != nil {
		o.mistake(fault.Explain(err))
		return
	}
	filled, err := c.Library.FillPrompt(ctx, prompt, assignments(tested.Args))
	messages := []map[string]string{}
	for _, message := range filled.Messages {
		messages = append(messages, map[string]string{"role": message.Role, "text": message.Content.String()})
	}
	result := tools.Result{Structured: rawjson.Encode(messages), Outcome: filled.Outcome}
	o.performed("prompts/get "+tested.GetPrompt, tested.Args, result, err)
}

// assignments writes the members of an object as NAME=VALUE.
func assignments(object json.RawMessage) (words []string) {
	for _, member := range rawjson.Members(gjson.ParseBytes(object)) {
		value := member.Raw
		if parsed := gjson.Parse(value); parsed.Type == gjson.String {
			value = parsed.Str
		}
		words = append(words, member.Key+"="+value)
	}
	return words
}

func (t *Tester) runFlow(ctx context.Context, host *agent.Host, c *agent.Conversation, trial Trial, o *observer) error {
	table, err := host.Catalogue.Table(ctx)
	if err != nil {
		return err
	}
	f, err := flow.Load(trial.Case.flow.Path) // afresh, since a check leaves its findings in a Flow
	if err != nil {
		return err
	}
	result, err := f.Try(ctx, flow.Trial{
		Env: t.env, Options: t.options, Host: host, Conversation: c, Model: t.settings[trial.Model],
		Author: t.flowAuthor(host, table, f), Inputs: assignments(trial.Case.Args),
	})
	if err != nil {
		o.mistake("the flow did not run: " + err.Error())
		return nil
	}
	o.performed("flow "+trial.Case.Flow, json.RawMessage("{}"), result, nil) // its inputs may be secret
	return nil
}

// flowAuthor spares a flow the guard only if each of its steps would be spared as a tool case. Otherwise one step could
// hand what it read from a server of the user's to another, unseen.
func (t *Tester) flowAuthor(host *agent.Host, table *tools.Table, f *flow.Flow) tools.Author {
	isJudged := func(name string) bool {
		tool, err := table.Find(name)
		return err != nil || t.authorFor(host, tool) != tools.ByTest
	}
	if f.NeedsModel() || slices.ContainsFunc(f.ToolNames(), isJudged) {
		return tools.ByScript
	}
	return tools.ByTest
}

// flowServers returns the servers that only the flow of c lists.
func (t *Tester) flowServers(c *Case) (list agent.ServerList) {
	if c.flow == nil {
		return list
	}
	list.Path = c.flow.Path
	for _, member := range c.flow.Servers {
		if !slices.ContainsFunc(t.servers, func(server config.Server) bool { return server.Spec.Name == member.Key }) {
			list.Entries = append(list.Entries, member)
		}
	}
	return list
}

// trustFlows has the user trust the flows' servers before any case runs, since nobody is asked later.
func (t *Tester) trustFlows(ctx context.Context, env *agent.Env, s *Suite) error {
	for _, c := range s.Cases {
		list := t.flowServers(c)
		for _, member := range list.Entries {
			if c.files != nil {
				err := fmt.Errorf("%s:%d: the case has files, and only its flow lists the server %s",
					s.Path, c.Line, member.Key)
				return fault.Usage(err, "list it in the test file too, so that it starts in the fresh folder")
			}
			if err := env.TrustListed(ctx, list.Path, member, t.options.Guard.Yes); err != nil {
				return err
			}
		}
	}
	return nil
}

// startWith starts the servers anew with a flow's own, which other cases must not see.
func (t *Tester) startWith(ctx context.Context, list agent.ServerList) (*agent.Host, error) {
	host, err := agent.NewHost(t.env, t.options)
	if err != nil {
		return nil, err
	}
	host.Servers.Start(t.servers)
	if err := host.Servers.StartListed(ctx, list); err != nil {
		host.Close()
		return nil, err
	}
	return host, nil
}
