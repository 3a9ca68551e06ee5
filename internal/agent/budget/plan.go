package budget

import (
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/schema"
	"agentchat/internal/base/store"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// shortChat is the bytes of system prompt and messages below which losing the provider's cache is cheap.
const shortChat = 3000

// The forms of a loop.Shown, besides the whole. They are part of the format of saved chats.
const (
	fullForm    = "full"
	compactForm = "compact"
)

// A Plan says how the next request extends the last.
type Plan struct {
	Prefix   *loop.Prefix   // the last one itself, unless that must or may change
	Listed   []*tools.Tool  // those of Prefix
	Briefed  []*tools.Tool  // those that briefings describe, with this one
	Briefing *loop.Briefing // for the last message; nil if there is nothing to tell
}

// A Past is what the model has been sent, and what it would be sent if nothing were cached.
type Past struct {
	Prefix   *loop.Prefix // nil if there is no cache to keep
	Messages []*loop.Message
	Model    string // tells the model in use from others
	System   string
	// News returns what to tell a model that has one system prompt and should have another, if words can do that.
	News func(had, now string) (news string, possible bool)
}

// Plan fits the tools of the last Offer to what has been sent.
func (b *Budget) Plan(past Past) Plan {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := store.Digest(fmt.Sprint(past.Model, "\n", b.options.ToolBudget))[:digestLength]
	if past.isShort() {
		return b.begin(key, past)
	}
	if past.Prefix != nil && past.Prefix.For == key {
		if plan, extends := b.extend(past); extends {
			return plan
		}
	}
	b.loaded.unloadGuesses()
	return b.begin(key, past)
}

func (p Past) isShort() bool {
	size := len(p.System)
	for _, m := range p.Messages {
		size += m.Size()
		if size >= shortChat || m.Briefings != nil || len(m.AllImages()) > 0 {
			return false
		}
	}
	return true
}

// begin lists all that is loaded.
func (b *Budget) begin(key string, past Past) Plan {
	plan := Plan{Prefix: &loop.Prefix{For: key, System: past.System}}
	for _, e := range b.loaded.entries {
		form := ""
		if e.compact {
			form = compactForm
		} else if b.loaded.overBudget {
			form = fullForm
		}
		plan.Listed = append(plan.Listed, e.tool)
		plan.Prefix.Tools = append(plan.Prefix.Tools, b.show(e.tool.Name, form))
	}
	last := past.Prefix
	isSame := last != nil && last.For == key && last.System == past.System &&
		slices.Equal(last.Tools, plan.Prefix.Tools)
	if isSame && !slices.ContainsFunc(past.Messages, func(m *loop.Message) bool { return m.Briefings != nil }) {
		plan.Prefix = last
	}
	return plan
}

func (b *Budget) show(name, form string) loop.Shown {
	tool := b.table.Get(name)
	if tool.Internal {
		return loop.Shown{Name: name, About: tool.Description}
	}
	return loop.Shown{Name: name, Digest: b.loaded.forms.digest(tool), Form: form}
}

// shownAs returns the tool as it was shown, or nil if it has since been withdrawn, hidden or changed.
func (b *Budget) shownAs(shown loop.Shown) *tools.Tool {
	tool := b.table.Get(shown.Name)
	switch {
	case tool == nil || tool.Hidden || tool.Internal != (shown.Digest == ""):
		return nil
	case tool.Internal:
		return b.loaded.forms.described(tool, shown.About)
	case b.loaded.forms.digest(tool) != shown.Digest:
		return nil
	case shown.Form == compactForm:
		return b.loaded.forms.compact(tool)
	case shown.Form == fullForm:
		return b.loaded.forms.full(tool)
	}
	return tool
}

// extend keeps the prefix, and puts what is new into a briefing. It fails if the model would then be misled.
func (b *Budget) extend(past Past) (_ Plan, extends bool) {
	plan := Plan{Prefix: past.Prefix}
	known := make(map[string]string, len(past.Prefix.Tools)) // the form of each
	for _, shown := range past.Prefix.Tools {
		plan.Listed = append(plan.Listed, b.shownAs(shown))
		known[shown.Name] = shown.Form
	}
	lacksFixed := slices.ContainsFunc(b.loaded.entries, func(e *entry) bool {
		form, isListed := known[e.tool.Name]
		return e.fixed && (!isListed || form == compactForm)
	})
	system := past.Prefix.System
	addBriefed := func(list []loop.Shown) {
		for _, shown := range list {
			if _, isKnown := known[shown.Name]; !isKnown {
				plan.Briefed = append(plan.Briefed, b.shownAs(shown))
			}
			known[shown.Name] = shown.Form
		}
	}
	for _, m := range past.Messages {
		for _, briefing := range m.Briefings {
			addBriefed(briefing.Tools)
			if briefing.System != "" {
				system = briefing.System
			}
		}
	}
	if lacksFixed || slices.Contains(plan.Listed, nil) || slices.Contains(plan.Briefed, nil) {
		return Plan{}, false
	}

	briefing := b.describeNew(known)
	if briefing.Tools != nil && b.callTool == nil && !b.options.callsByName() {
		return Plan{}, false
	}
	addBriefed(briefing.Tools)
	if system != past.System {
		news, possible := past.News(system, past.System)
		if !possible {
			return Plan{}, false
		}
		if news != "" {
			briefing.System = past.System
			briefing.Text = strings.TrimSpace(news + "\n\n" + briefing.Text)
		}
	}
	if briefing.Text == "" {
		return plan, true
	}
	plan.Briefing = &briefing
	return plan, past.Messages[len(past.Messages)-1].Role != loop.Assistant
}

// describeNew describes the tools that this turn has brought up, but for those in known.
// One that is known by its outline is given in full only if it is asked for by name.
func (b *Budget) describeNew(known map[string]string) (briefing loop.Briefing) {
	var lines []string
	for _, e := range b.loaded.entries {
		form, isKnown := known[e.tool.Name]
		isWanted := !b.loaded.overBudget || e.lastWanted >= b.loaded.askedAt
		if !isWanted || isKnown && (form != compactForm || !e.named) {
			continue
		}
		tool := b.table.Get(e.tool.Name)
		if e.detailed || e.named || !b.loaded.overBudget {
			form = fullForm
			lines = append(lines, b.describeFully(b.loaded.forms.full(tool)))
		} else {
			form = compactForm
			lines = append(lines, outline(b.loaded.forms.compact(tool)))
		}
		briefing.Tools = append(briefing.Tools, b.show(tool.Name, form))
	}
	if lines == nil {
		return briefing
	}
	heading := "More tools (? marks an optional argument):"
	if b.callTool != nil {
		heading = "More tools, to call through " + b.callTool.Name + " (? marks an optional argument):"
	}
	briefing.Text = heading + "\n" + strings.Join(lines, "\n")
	return briefing
}

func (b *Budget) describeFully(tool *tools.Tool) string {
	if !b.options.callsByName() {
		return definitionLine(tool)
	}
	caution, lead, _ := splitDescription(tool.Description) // such a model has read signatures so far
	return "- " + schema.Signature(tool.Name, tool.Schema) + ": " + caution + clipWords(lead, 3*compactDescription)
}

func outline(tool *tools.Tool) string {
	return "- " + schema.Signature(tool.Name, tool.Schema) + ": " + tool.Description
}
