package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/ask"
	"agentchat/internal/store"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A call is one attempt to use a guarded tool.
type call struct {
	tool    *tools.Tool
	server  *server
	changed bool
	args    json.RawMessage
}

type typedKey struct{}

// Typed marks calls that the user typed. They need no consent, and their results do not go to the model.
func Typed(ctx context.Context) context.Context { return context.WithValue(ctx, typedKey{}, true) }

func (g *Guard) call(ctx context.Context, c call, run func(context.Context, tools.Call) tools.Result) tools.Result {
	typed := ctx.Value(typedKey{}) != nil
	if !typed {
		g.screen("the arguments of "+c.tool.Name, string(c.args))
		c.args = g.RedactArguments(c.args)
	}
	c.args = g.restore(c.tool.Server, c.args)
	if refusal := g.judge(ctx, c, typed); refusal != "" {
		return tools.Failf("%s was refused and not run: %s", c.tool.Name, refusal).WithOutcome(tools.NotSent)
	}
	result := run(ctx, tools.Call{Args: c.args})
	if typed {
		return g.RedactResult(result)
	}
	return g.Admit(c.tool.Server, "the result of "+c.tool.Name, c.tool.OpenWorld, result)
}

// Admit lets a server's output into the chat: it is remembered as held, scanned and masked.
func (g *Guard) Admit(from *tools.Server, what string, openWorld bool, result tools.Result) tools.Result {
	result = g.Rescan(what, result)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.memory.hold(from, openWorld)
	return rewrite(result, func(text string) string { return g.mask(from, text) })
}

// Rescan is the scan alone, for output that was admitted earlier and is being read again.
func (g *Guard) Rescan(what string, result tools.Result) tools.Result {
	if g.screen(what, string(result.Structured)) || g.screen(what, result.Text) {
		result.Caution = Caution
	}
	return result
}

// judge decides on c, asking if need be. It returns why c is refused, or "".
func (g *Guard) judge(ctx context.Context, c call, typed bool) (refusal string) {
	g.judging.Lock()
	defer g.judging.Unlock()
	f, from := g.gather(c)
	f.typed = typed
	v := decide(f)
	rule := v.rule
	hint := ""
	switch {
	case v.refuse:
		refusal = v.rule
	case !v.needsApproval && !v.needsCrossing:
	case g.options.Ask == nil:
		refusal = "it needs the user's approval (" + v.rule + ") and there is no terminal to ask on"
		hint = remedy(c.tool, f, v, from)
		rule += "; no terminal"
	default:
		q := question(c, f, v, from)
		answer, err := g.options.Ask(ctx, q)
		if err != nil || answer == ask.No.Key || !slices.ContainsFunc(q.Choices, func(offered ask.Choice) bool { return offered.Key == answer }) {
			refusal = "the user declined"
			rule = rule + "; the user declined"
			break
		}
		rule += "; the user approved"
		g.consent(c, f, answer, from)
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.audit(c.tool, c.args, refusal == "", rule)
	if refusal != "" {
		g.refused = true
		g.options.Events(trace.Event{Type: trace.Guard, Tool: c.tool.Name, Failed: true, Text: "refused " + c.tool.Name + ": " + refusal, Hint: hint})
	} else if f.fresh {
		g.pinTool(c.server, c.tool)
	}
	return refusal
}

// gather returns the facts about c, and the servers that it would cross from without consent.
func (g *Guard) gather(c call) (facts, []holding) {
	g.mu.Lock()
	defer g.mu.Unlock()
	from := g.memory.crossings(c.tool, g.options.Cross)
	f := facts{
		deniedBy: g.options.match(Deny, c.tool, c.server.Key, c.args),
		askedBy:  g.options.match(Ask, c.tool, c.server.Key, c.args),
		allowBy:  g.options.match(Allow, c.tool, c.server.Key, c.args),
		changed:  c.changed,
		readOnly: c.tool.ReadOnly,
		fresh:    g.isFresh(c.server, c.tool),
		yes:      g.options.Yes,
		alarmed:  g.alarmed,
		crosses:  len(from) > 0,
	}
	f.always = g.memory.saidAlways(c.tool, f.askedBy != "")
	for _, s := range g.servers {
		f.alarmed = f.alarmed || s.flagged // such a definition is before the model in every turn
	}
	return f, from
}

var (
	always  = ask.Choice{Key: "a", Label: "always in this chat"}
	forever = ask.Choice{Key: "f", Label: "for good"}
)

func question(c call, f facts, v verdict, from []holding) ask.Question {
	lines := []string{fmt.Sprintf("🛡 %s [%s] needs your approval: %s.", c.tool.Name, c.tool.Origin(), v.rule)}
	if v.needsCrossing {
		risk := "could be steered by that outside text"
		if c.tool.OpenWorld {
			risk = "can send it outside"
		}
		lines = append(lines, fmt.Sprintf("This chat holds output of %s, and this call goes to %s, which %s; a yes holds for the rest of the chat.",
			names(from), c.tool.Server.Name, risk))
	}
	if f.alarmed {
		lines = append(lines, "Something in this turn looked like orders to the model, so earlier approvals do not count.")
	}
	q := ask.Question{Text: strings.Join(append(lines, legible(c.args)), "\n"), Prompt: "Run it?", Choices: []ask.Choice{ask.Yes, ask.No}}
	if v.needsApproval && !f.alarmed {
		q.Choices = append(q.Choices, always)
		if f.askedBy == "" { // a lasting allow would lose to the ask rule
			q.Choices = append(q.Choices, forever)
		}
	}
	return q
}

// remedy names what would let the call run with no terminal.
func remedy(tool *tools.Tool, f facts, v verdict, from []holding) string {
	if f.alarmed {
		return "--allow and --yes are suspended after a hit of the scan; run this in a terminal to judge the call, or --deny a flagged tool"
	}
	var flags []string
	if v.needsApproval && f.askedBy != "" {
		return "--yes approves it; --allow is weaker than --ask"
	} else if v.needsApproval {
		flags = append(flags, "--allow "+literal(tool.Name))
	}
	for _, source := range from {
		flags = append(flags, "--allow-cross "+source.Name+":"+tool.Server.Name)
	}
	return "allow it with " + strings.Join(flags, " ") + ", or everything with --yes"
}

func (g *Guard) consent(c call, f facts, answer string, from []holding) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, source := range from {
		g.memory.allowCrossing(source, c.tool.Server)
	}
	switch answer {
	case always.Key:
		g.memory.allowAlways(c.tool, f.askedBy != "")
	case forever.Key:
		rule := Rule{Action: Allow, Tool: literal(c.tool.OwnName), Server: c.server.Key, ID: store.Digest(c.tool.Server.ID), Note: "for " + c.tool.Server.Name}
		if err := g.options.Keep(rule); err != nil {
			g.options.Events.Sayf(trace.Warning, "the rule holds for this chat only, since it could not be saved: %v", err)
			g.memory.allowAlways(c.tool, false)
			return
		}
		g.options.Rules = append(g.options.Rules, rule)
	}
}

func names(from []holding) string {
	list := make([]string, len(from))
	for i, source := range from {
		list[i] = source.Name
	}
	return strings.Join(list, " and ")
}
