package guard

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

// memory is what the guard has learnt in one chat. It changes only by notes, which are saved with the chat.
type memory struct {
	save     func(json.RawMessage)
	holdings []holding
	consents []note
	masks    map[string]*masked // by value and by placeholder
	counts   map[string]int     // of the placeholders of each kind
}

// A note's JSON form is part of the formats of saved chats and flow journals.
type note struct {
	Kind    string `json:"kind"`              // "holds", "consent", "revoke" or "mask"
	Server  string `json:"server"`            // its identity
	Env     string `json:"env,omitempty"`     // a consent holds under these variables; in older chats, under any
	Name    string `json:"name,omitempty"`    // for the user; of a mask, its placeholder
	Open    bool   `json:"open,omitempty"`    // the output held is open-world
	Tool    string `json:"tool,omitempty"`    // consent to this tool
	Command string `json:"command,omitempty"` // and only to the command with this digest
	Pattern string `json:"pattern,omitempty"` // or only to the commands that match this
	Asked   bool   `json:"asked,omitempty"`   // that consent answered an ask rule
	From    string `json:"from,omitempty"`    // consent to crossing from this server
	Value   string `json:"masked,omitempty"`  // what the placeholder stands for
}

// A holding says that the chat holds output of a server.
type holding struct {
	Server, Name string
	Open         bool
}

// attachments stands for the user's files and commands' output, in place of a server's identity and name.
const attachments = "attachments"

type masked struct {
	value, placeholder string
	servers            []string
}

func newMemory(save func(json.RawMessage)) memory {
	return memory{save: save, masks: map[string]*masked{}, counts: map[string]int{}}
}

func (m *memory) record(n note) {
	m.apply(n)
	if m.save != nil {
		m.save(rawjson.Encode(n))
	}
}

func (m *memory) apply(n note) {
	switch n.Kind {
	case "holds":
		m.holdings = slices.DeleteFunc(m.holdings, func(h holding) bool { return h.Server == n.Server })
		m.holdings = append(m.holdings, holding{n.Server, n.Name, n.Open})
	case "consent":
		m.consents = append(m.consents, n)
	case "revoke":
		m.consents = slices.DeleteFunc(m.consents, func(c note) bool { return c.sameConsent(n) && c.Env == n.Env })
	case "mask":
		entry := m.masks[n.Value]
		if entry == nil {
			entry = &masked{value: n.Value, placeholder: n.Name}
			m.masks[n.Value] = entry
			m.masks[n.Name] = entry
			kind, _, _ := strings.Cut(strings.TrimPrefix(n.Name, "["), "_")
			m.counts[kind]++
		}
		entry.servers = append(entry.servers, n.Server)
	}
}

func (n note) sameConsent(other note) bool {
	return n.Server == other.Server && n.Tool == other.Tool && n.From == other.From &&
		n.Command == other.Command && n.Pattern == other.Pattern
}

// covers reports whether the consent n holds for what is wanted.
func (n note) covers(wanted note) bool {
	return n.sameConsent(wanted) && (n.Env == "" || n.Env == wanted.Env)
}

func consentFor(server *tools.Server) note {
	return note{Kind: "consent", Server: server.Identity(), Env: variablesOf(server)}
}

func (m *memory) hold(id, name string, open bool) {
	known := slices.ContainsFunc(m.holdings, func(h holding) bool { return h.Server == id && (h.Open || !open) })
	if !known {
		m.record(note{Kind: "holds", Server: id, Name: name, Open: open})
	}
}

// crossings returns the servers whose output a call of tool could carry off or be steered by,
// leaving out those that the user has consented to, in this chat or by the FROM:TO globs.
func (m *memory) crossings(tool *tools.Tool, globs []string) (from []holding) {
	id := tool.Server.Identity()
	holdsOutsideText := slices.ContainsFunc(m.holdings, func(h holding) bool { return h.Open })
	for _, h := range m.holdings {
		if h.Server == attachments && !holdsOutsideText { // so far only the user has steered the model
			continue
		}
		couldBeSteered := !tool.ReadOnly && h.Open
		crosses := h.Server != id && !tool.Skill && (tool.OpenWorld || couldBeSteered)
		wanted := consentFor(tool.Server)
		wanted.From = h.Server
		consented := slices.ContainsFunc(m.consents, func(n note) bool { return n.covers(wanted) })
		allowed := slices.ContainsFunc(globs, func(glob string) bool {
			matched, _ := path.Match(glob, h.Name+":"+tool.Server.Name)
			return matched
		})
		if crosses && !consented && !allowed {
			from = append(from, h)
		}
	}
	return from
}

func (m *memory) allowCrossing(from holding, to *tools.Server) {
	consent := consentFor(to)
	consent.From = from.Server
	consent.Name = "cross from " + from.Name + " to " + to.Name
	m.record(consent)
}

func (m *memory) allowAlways(tool *tools.Tool, only *command, asked bool) {
	consent := consentFor(tool.Server)
	consent.Tool = tool.OwnName
	consent.Asked = asked
	consent.Name = "always run " + tool.Name
	if only != nil {
		consent.Command = only.digest()
		consent.Name += " " + only.String()
	}
	m.record(consent)
}

func (m *memory) allowPattern(tool *tools.Tool, pattern string) {
	consent := consentFor(tool.Server)
	consent.Tool = tool.OwnName
	consent.Pattern = pattern
	consent.Name = "always run " + tool.Name + "(" + pattern + ")"
	if !slices.ContainsFunc(m.consents, func(n note) bool { return n.covers(consent) }) {
		m.record(consent)
	}
}

// patternRules returns the patterns that the user has allowed for tool, as rules.
func (m *memory) patternRules(tool *tools.Tool) (rules []Rule) {
	wanted := consentFor(tool.Server)
	wanted.Tool = tool.OwnName
	for _, n := range m.consents {
		wanted.Pattern = n.Pattern
		if n.Pattern != "" && n.covers(wanted) {
			text := literal(tool.OwnName) + "(" + n.Pattern + ")"
			rules = append(rules, Rule{Action: Allow, Tool: text, Server: tool.Server.ID, Flag: "the user allowed"})
		}
	}
	return rules
}

// saidAlways reports whether an "always" covers the call.
// It overrides an ask rule only if such a rule caused the prompt.
func (m *memory) saidAlways(tool *tools.Tool, only *command, asked bool) bool {
	wanted := consentFor(tool.Server)
	wanted.Tool = tool.OwnName
	wanted.Command = only.digest()
	return slices.ContainsFunc(m.consents, func(n note) bool { return n.covers(wanted) && (n.Asked || !asked) })
}

func (m *memory) revoke(consent note) {
	consent.Kind = "revoke"
	m.record(consent)
}
