// Package inspect is the `mcp` commands for a server's author: calling, checking and comparing.
package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// FindTool returns the tool that a person means by name.
func FindTool(ctx context.Context, host *agent.Host, name string) (*tools.Tool, error) {
	table, err := host.Catalogue.Table(ctx)
	if err != nil {
		return nil, err
	}
	tool, err := table.Find(name)
	if err != nil {
		return nil, fault.Usage(err, "`agentchat mcp list` shows the names")
	}
	return tool, nil
}

// Open returns a conversation with the command's own user that leaves no file. Results have their Raw form, and what is
// wrong with one is a warning. The model's settings are read only if a server samples, so that nothing else needs them.
func Open(ctx context.Context, env *agent.Env, host *agent.Host) (c *agent.Conversation, err error) {
	load := sync.OnceValue(func() error {
		err := c.Model.Load(ctx)
		if err != nil {
			env.Events.Report(trace.Warning, fmt.Errorf("the server asked to use a model: %w", err))
		}
		return err
	})
	caller := tools.Caller{Ask: env.Ask, KeepRaw: true}
	caller.BadResult = func(problem string) { env.Events.Sayf(trace.Warning, "%s", problem) }
	caller.Sample = func(ctx context.Context, from *tools.Server, request tools.Sampling) (string, string, error) {
		if load() != nil {
			return "", "", errors.New("there is no model") // the details are the user's, not the server's
		}
		return c.Model.Sample(ctx, from, request)
	}
	return host.NewConversation(agent.ConversationOptions{Caller: caller, Chat: agent.ChatOptions{NoSave: true}})
}

// Call makes the call of `mcp call`.
func Call(ctx context.Context, env *agent.Env, host *agent.Host, name string, words []string) (tools.Result, error) {
	tool, err := FindTool(ctx, host, name)
	if err != nil {
		return tools.Result{}, err
	}
	args, err := argumentsOf(tool, words)
	if err != nil {
		return tools.Result{}, err
	}
	c, err := Open(ctx, env, host)
	if err != nil {
		return tools.Result{}, err
	}
	defer c.Close()
	return c.Call(ctx, tool.Name, args)
}

// argumentsOf returns the JSON that words stand for: one object, or KEY=TEXT, KEY:=JSON and KEY=@FILE.
func argumentsOf(tool *tools.Tool, words []string) (string, error) {
	if len(words) == 1 && (strings.TrimSpace(words[0]) == "" || isObjectLike(words[0])) {
		return words[0], nil
	}
	var args rawjson.Object
	for _, word := range words {
		key, value, err := argumentOf(tool, word)
		if err == nil && args.Get(key).Exists() {
			err = fmt.Errorf("%s is given twice", key)
		}
		if err != nil {
			signature := textutil.Brief(schema.Signature(tool.OwnName, tool.Schema), 300)
			return "", fault.Usage(err, "write KEY=TEXT, KEY:=JSON or KEY=@FILE for "+signature)
		}
		args.Set(key, string(value))
	}
	return args.String(), nil
}

func isObjectLike(word string) bool { return strings.HasPrefix(strings.TrimSpace(word), "{") }

func argumentOf(tool *tools.Tool, word string) (key string, value json.RawMessage, err error) {
	key, text, found := strings.Cut(word, "=")
	key, isJSON := strings.CutSuffix(key, ":")
	if !found || key == "" || isObjectLike(word) {
		return "", nil, errors.New("the arguments are not a JSON object, nor all of the form KEY=VALUE")
	}
	if path, isFile := strings.CutPrefix(text, "@"); isFile {
		content, err := store.ReadText(path)
		if err != nil {
			return "", nil, fmt.Errorf(`%s: %w (a text that starts with @ is written %s:='"@…"')`, key, err, key)
		}
		text = string(content)
	}
	if !isJSON {
		value, err = schema.FromText(tool.Schema, key, text)
		return key, value, err
	}
	if !json.Valid([]byte(text)) {
		return "", nil, fmt.Errorf("what follows %s:= is not JSON", key)
	}
	return key, rawjson.Compact(text), nil
}
