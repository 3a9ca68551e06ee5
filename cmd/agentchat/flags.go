package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentchat/internal/agent"
	"agentchat/internal/agent/budget"
	"agentchat/internal/agent/executor"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/model"
)

func (c *invocation) outputFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.output.Trace, "trace", false, "print every step on stderr")
	flags.BoolVar(&c.output.JSON, "json", false, "print events as JSON lines on stdout")
}

func modelFlags(flags *pflag.FlagSet, o *agent.Options) {
	m := &o.Model
	flags.StringVarP(&m.Settings.Name, "model", "m", "", "the model's `NAME`")
	flags.StringVar(&m.Settings.BaseURL, "base-url", "", "the endpoint's `URL`")
	flags.StringVar(&m.Settings.Provider, "provider", "",
		"a preset `NAME`: openai, anthropic, azure, deepseek, zhipu, dashscope, kimi, gemini, openrouter, ollama, "+
			"lmstudio, llamacpp")
	flags.StringVar(&m.Profile, "profile", "", "the profile `NAME` of the config file")
	flags.StringVar(&m.Settings.API, "api", "", "the `API`: chat (the default), responses or messages")
	flags.Func("temperature", "the sampling temperature, a `NUMBER`", func(text string) (err error) {
		m.Settings.Temperature, err = parseTemperature(text)
		return err
	})
	flags.Var(count{&m.Settings.MaxTokens, 0}, "max-tokens", "the most tokens in one reply")
	flags.StringVar(&m.Settings.ReasoningEffort, "reasoning-effort", "",
		"the `LEVEL` of reasoning, such as low or high")
	flags.Var(count{&m.Settings.ContextWindow, 0}, "context-window",
		"the model's window in tokens, to shorten the chat before it overflows")
	flags.BoolVar(&m.Settings.Vision, "vision", false, "show the model images, from results or piped in")
	flags.BoolFunc("text-calls", "run the calls that the model writes as text", setSwitch(&m.Settings.TextCalls))
	flags.BoolFunc("constrained-calls", "force each reply to be one valid call or the answer; for small models",
		setSwitch(&m.Settings.ConstrainedCalls))
	flags.Var(headers{&m.Settings.Headers}, "header", "send an extra header to the endpoint")
	flags.Func("body", "send an extra request field, as `NAME=JSON`", func(text string) error {
		return addBodyField(&m.Settings.Body, text)
	})
	m.IdleTimeout = model.DefaultIdleTimeout
	flags.Var(duration{&m.IdleTimeout}, "idle-timeout", "give up on an endpoint that is silent for this long")
}

func (c *invocation) turnFlags(flags *pflag.FlagSet) {
	o := &c.options
	m := &o.Model
	m.MaxSteps = 100
	m.MaxRepeats = executor.DefaultMaxRepeats
	flags.StringVar(&m.System, "system", "", "the system prompt's `TEXT`")
	flags.Var(count{&m.MaxSteps, 1}, "max-steps", "the most model requests in a turn")
	flags.Var(count{&m.MaxRepeats, 0}, "max-repeats",
		"how often in a row a write may run with the same arguments and result; 0 sets no limit")
	flags.StringVar(&m.ToolChoice, "tool-choice", os.Getenv("AGENTCHAT_TOOL_CHOICE"),
		"for a turn's first request: auto, none, required or a tool's `NAME`")
	c.budgetFlags(flags)
	flags.BoolVar(&o.NoDemoTools, "no-demo-tools", false, "leave out the four local demo tools")
	flags.StringVar(&o.KB, "kb", "", "search the .md and .txt files in `DIR` in place of the built-in articles")
}

func (c *invocation) budgetFlags(flags *pflag.FlagSet) {
	c.budgeted = flags
	m := &c.options.Model
	m.ToolBudget = budget.DefaultTools
	m.ResultBudget = budget.DefaultResult
	flags.Var(size{&m.ToolBudget, &m.ToolBudgetGiven}, "tool-budget",
		"past this size of definitions, tools are searched for; 0 sends all")
	flags.Var(size{&m.ResultBudget, &m.ResultBudgetGiven}, "result-budget",
		"past this size a result is held back; 0 sends all")
	flags.Var(commaList{&m.PinnedTools}, "pin-tool", "keep the tools that match `GLOB` loaded")
}

// readBudget gives each budget flag that was left out its value from the config file.
func (c *invocation) readBudget() error {
	if c.budgeted == nil {
		return nil
	}
	budget := c.env.File.BudgetOf(c.options.Model.Profile)
	for _, setting := range []struct {
		flag, key string
		value     json.RawMessage
	}{
		{"max-steps", "maxSteps", budget.MaxSteps},
		{"max-repeats", "maxRepeats", budget.MaxRepeats},
		{"tool-budget", "toolBudget", budget.ToolBudget},
		{"result-budget", "resultBudget", budget.ResultBudget},
	} {
		flag := c.budgeted.Lookup(setting.flag)
		if flag == nil || flag.Changed || setting.value == nil || string(setting.value) == "null" {
			continue
		}
		if err := flag.Value.Set(strings.Trim(string(setting.value), `"`)); err != nil {
			err = fmt.Errorf("%s: %q is wrong: %w", c.env.File.Path, setting.key, err)
			return fault.Usage(err, "correct the value")
		}
	}
	return nil
}

func serverFlags(flags *pflag.FlagSet, o *agent.Options) {
	s := &o.Servers
	s.StartTimeout = mcpbridge.DefaultStartTimeout
	s.ToolTimeout = mcpbridge.DefaultToolTimeout
	flags.Var(list{&s.MCP}, "mcp", "use the server at a URL, or that `COMMAND` starts; repeatable")
	flags.BoolFuncP("workspace", "w", "let the model read, edit and run commands in this folder",
		setSwitch(&s.Workspace))
	flags.Var(list{&s.MCPConfig}, "mcp-config", "use the servers listed in `FILE`; repeatable")
	flags.BoolVar(&s.OnlyNamed, "no-mcp-config", false, "leave out the servers of your config file and of .mcp.json")
	flags.Var(headers{&s.Headers}, "mcp-header", "send a header to the URLs given with --mcp")
	flags.Var(list{&s.Roots}, "root", "tell servers that `DIR` is a folder to work in; repeatable")
	flags.BoolFunc("on-demand", "start a server that has been seen before only at its first use",
		setSwitch(&s.OnDemand))
	flags.Var(duration{&s.StartTimeout}, "start-timeout", "how long a server may take to start")
	flags.Var(duration{&s.ToolTimeout}, "tool-timeout", "how long a call may take")
	flags.StringVar(&s.WireLog, "wire-log", "", "append the JSON-RPC of both directions to `FILE`")
	flags.StringVar(&s.Protocol, "protocol", "", "speak only this `REVISION` of MCP, such as 2025-11-25")
	flags.StringVar(&s.LogLevel, "log-level", "", "ask servers for logs from `LEVEL` up, such as debug (default info)")
	flags.BoolVar(&s.Sandbox, "sandbox", false, "confine local servers with Landlock")
	flags.Var(list{&s.Grants.Read}, "sandbox-read", "let sandboxed servers read `DIR`")
	flags.Var(list{&s.Grants.Write}, "sandbox-write", "let sandboxed servers read and write `DIR`")
	flags.BoolVar(&s.Grants.Net, "sandbox-net", false, "let sandboxed servers use the network")
}

func guardFlags(flags *pflag.FlagSet, o *agent.Options) {
	g := &o.Guard
	flags.Var(ruleList{&g.Deny}, "deny", "neither offer nor run the MCP tools that match `GLOB`")
	flags.Var(ruleList{&g.Ask}, "ask", "ask before running the MCP tools that match `GLOB`")
	flags.Var(ruleList{&g.Allow}, "allow", "run the MCP tools that match `GLOB` without asking")
	flags.Var(commaList{&g.AllowCross}, "allow-cross", "let calls cross between two servers, as `FROM:TO`")
	flags.Var(commaList{&g.AllowSampling}, "allow-sampling", "let `SERVER` use the model without asking")
	flags.BoolVarP(&g.Yes, "yes", "y", false, "approve every call that would ask")
	flags.BoolVar(&g.Mask, "mask", false, "replace personal data in servers' output with placeholders")
	flags.BoolVar(&g.Strict, "strict", false, "keep a local tool that an MCP tool shares a name with")
	flags.BoolVar(&g.NoPin, "no-pin", false, "do not pin definitions; for a server's author")
	flags.BoolVar(&g.FailOnRefusal, "fail-on-refusal", false, "exit 1 if the guard refused a call or withheld a tool")
}

// setSwitch fills in a setting that stays nil unless its flag is given.
func setSwitch(setting **bool) func(string) error {
	return func(text string) error {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("it must be true or false")
		}
		*setting = &on
		return nil
	}
}

func parseTemperature(text string) (*float64, error) {
	t, err := strconv.ParseFloat(text, 64)
	if err != nil || t < 0 || math.IsNaN(t) || math.IsInf(t, 0) {
		return nil, errors.New("it must be a number from 0 up")
	}
	return &t, nil
}

// addBodyField takes NAME=JSON. A value that is not JSON is taken as a string.
func addBodyField(body *map[string]json.RawMessage, text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return errors.New("write it as NAME=JSON")
	}
	field := json.RawMessage(value)
	if !json.Valid(field) {
		field = rawjson.Encode(value)
	}
	if *body == nil {
		*body = map[string]json.RawMessage{}
	}
	(*body)[name] = field
	return nil
}

// hideStrayWords keeps the rest of an unquoted --mcp or header out of the errors of cmd and the commands below it.
func hideStrayWords(cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		hideStrayWords(below)
	}
	check := cmd.Args
	if check == nil {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		err := check(cmd, args)
		mayBeSecret := slices.ContainsFunc([]string{"mcp", "mcp-header", "header"}, cmd.Flags().Changed)
		if err == nil || !mayBeSecret || !strings.HasPrefix(err.Error(), "unknown command") {
			return err
		}
		return fault.Usage(errors.New("unknown command: there are words that belong to no flag"),
			"put the value of --mcp or of a header in quotes; a message goes after -p")
	}
}

// withoutHeader keeps a header that was refused out of the error, since it usually holds a secret.
func withoutHeader(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	if _, isHeader := invalid.GetFlag().Value.(headers); !isHeader {
		return err
	}
	return fmt.Errorf("invalid argument for --%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
}
