package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// FindTool returns the tool that a person means by name.
func (h *Host) FindTool(ctx context.Context, name string) (*tools.Tool, error) {
	table, err := h.catalogue.Table(ctx)
	if err != nil {
		return nil, err
	}
	tool, err := table.Find(name)
	if err != nil {
		return nil, fault.Usage(err, "`agentchat mcp list` shows the names")
	}
	return tool, nil
}

// IsHidden reports whether one of a server's tools is kept from the model.
func (h *Host) IsHidden(ctx context.Context, tool *tools.Tool) bool {
	reviewed, err := h.FindTool(ctx, tool.Name)
	return err == nil && reviewed.Hidden
}

// CallTool makes the call of `mcp call`. The result has its Raw form, and what is wrong with it is a warning.
func (h *Host) CallTool(ctx context.Context, name string, words []string) (tools.Result, error) {
	tool, err := h.FindTool(ctx, name)
	if err != nil {
		return tools.Result{}, err
	}
	args, err := argumentsOf(tool, words)
	if err != nil {
		return tools.Result{}, err
	}
	c := h.Unsaved()
	defer c.Close()
	c.caller.KeepRaw = true
	c.caller.BadResult = c.warnOfResult
	c.findModelOnDemand(ctx)
	return c.Call(ctx, tool.Name, args)
}

func (c *Conversation) warnOfResult(problem string) {
	c.caller.Events.Sayf(trace.Warning, "%s", problem)
}

// findModelOnDemand reads the model's settings only when a server samples, so that no other call depends on them.
func (c *Conversation) findModelOnDemand(ctx context.Context) {
	find := sync.OnceValue(func() error {
		flags := c.host.options.Model
		settings, err := c.host.env.Settings(ctx, flags.Settings, flags.Profile)
		if err == nil {
			err = c.useModel(settings)
		}
		if err == nil {
			err = c.NeedModel()
		}
		if err != nil {
			c.caller.Events.Report(trace.Warning, fmt.Errorf("the server asked to use a model: %w", err))
		}
		return err
	})
	c.caller.Sample = func(ctx context.Context, from *tools.Server, request tools.Sampling) (string, string, error) {
		if find() != nil {
			return "", "", errors.New("there is no model") // the details are the user's, not the server's
		}
		return c.sample(ctx, from, request)
	}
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

// RestartServers restarts the servers that are not disabled, once no turn is running. One that fails is reported.
func (h *Host) RestartServers(ctx context.Context) error {
	h.turns.Lock()
	defer h.turns.Unlock()
	if _, err := h.bridge.Listings(ctx); err != nil {
		return err
	}
	var restarting sync.WaitGroup
	for _, server := range h.bridge.Servers() {
		if server.Status().State == mcpbridge.Disabled {
			continue
		}
		restarting.Go(func() {
			err := server.Restart(ctx)
			if ctx.Err() == nil {
				h.announce(server, err)
			}
		})
	}
	restarting.Wait()
	return h.settle(ctx)
}

// NeedFolderServers fails if the folder's servers were left out for want of trust. It is for a command whose
// verdict would otherwise seem to cover them.
func (e *Env) NeedFolderServers(options ServerOptions) error {
	if options.OnlyNamed || e.Folder.Text(config.DotMCP) == nil {
		return nil
	}
	trusted, err := e.Folder.Trusted(config.DotMCP)
	if trusted || err != nil {
		return err
	}
	return fault.Usage(errors.New("the servers of this folder's .mcp.json were left out"),
		"run `agentchat trust`, or leave them out with --no-mcp-config")
}
