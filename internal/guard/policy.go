// Package guard stands between the model and the tools of MCP servers.
//
// A Policy is shared by the process: the rules, the pins and the audit log. A Session belongs to one conversation:
// its consents, its masks and whose output it holds. decide.go has the decision itself.
package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Options are the user's rules, and where the guard speaks and keeps things.
type Options struct {
	Rules      []Rule
	Allowlist  []string // if not empty, every other tool is denied
	Cross      []string // consent to crossings, as FROM:TO
	Yes        bool
	Auto       bool // sessions start in auto mode
	Mask       bool
	PinDir     string    // "" turns pins off
	ReceiptDir string    // "" keeps no receipts
	AuditFile  string    // "" keeps no log
	Approvals  Approvals // with no folder, a call that nobody can be asked about is only refused

	Paths   sensitive.Paths
	Folders []string // that any server may take a relative path to be in

	Events   trace.Sink // for what concerns every conversation
	Secrets  *redact.Redactor
	SaveRule func(Rule) error // stores an approval for good
}

// Settings are what the user's config says about one server.
type Settings struct {
	Key       string   // its name there
	OpenWorld *bool    // overrides the hints of all its tools
	Folders   []string // that this server may take a relative path to be in
	IsOwn     bool     // it is this very program, so the user has accepted its definitions by running it

	Restrictions []Restriction

	// ReadFile returns the text that the server's write_file would replace. Only our own workspace has it.
	ReadFile func(path string) (string, error)
}

// A Restriction is a setting in a server list that denies tools of the server, or has them ask.
type Restriction struct {
	Setting string // its key in the list
	Asks    bool
	Covers  func(tool string) bool // by the tool's own name
}

// match names the first restriction with this action that covers tool, or returns "".
func (s Settings) match(action Action, tool *tools.Tool) string {
	for _, r := range s.Restrictions {
		if r.Asks == (action == Ask) && r.Covers(tool.OwnName) {
			return "the setting " + r.Setting + " in the server's list"
		}
	}
	return ""
}

// A Policy is the part of the guard that all conversations share. It is safe for concurrent use.
type Policy struct {
	mu      sync.Mutex
	options Options            // only Rules changes
	servers map[string]*server // by name, since two entries may share a command
	pins    pinKeeper
	sayOnce trace.Sink // for what would otherwise be repeated each time that a server is reviewed

	entries, endings logFile // of the audit log
}

// server is what the policy knows about one.
type server struct {
	origin      *tools.Server
	settings    Settings
	pins        pins
	pinStamp    string // of their file, when they were read
	reviewStamp string // of their file, at the last review
	pinsErr     error  // why its pins cannot be read
	changes     []Change
	flagged     bool // a definition that is offered gives the model orders
}

// NewPolicy checks the rules.
func NewPolicy(options Options) (*Policy, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	p := &Policy{options: options, servers: map[string]*server{}, sayOnce: options.Events.Once()}
	p.entries.path = options.AuditFile
	p.endings.path = outcomesFile(options.AuditFile)
	p.pins = pinKeeper{options: &p.options, say: p.say, pinnedNow: map[string]bool{}}
	return p, nil
}

// Reviewed is a server as a model may see it.
type Reviewed struct {
	Tools        []*tools.Tool
	Instructions string
	Receipt      *Receipt // nil if something was withheld
	WasKnown     bool     // the same receipt is stored already
}

// Review holds what a server offers to the rules, the pins and the scan. It is called again whenever that changes.
// The tools that it returns are run through a Session.
func (p *Policy) Review(origin *tools.Server, settings Settings, offered []*tools.Tool) Reviewed {
	return p.ReviewKnown(origin, settings, offered, "")
}

// ReviewKnown is Review for an offer that digest names. If a receipt says that the pins and the scan have passed
// just that, only the rules are applied.
func (p *Policy) ReviewKnown(origin *tools.Server, settings Settings, offered []*tools.Tool, digest string) Reviewed {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[origin.Name]
	if s == nil || s.origin.ID != origin.ID || s.origin.Environment != origin.Environment {
		s = &server{}
		p.servers[origin.Name] = s
	}
	s.origin = origin
	s.settings = settings
	s.flagged = false
	s.changes = nil
	stamp := p.pins.stamp(s)
	if s.isRepinned(stamp) {
		s.pins = pins{} // so that they are read again
	}
	s.reviewStamp = stamp
	p.warnOfNamesakes(s)
	stored, holds := p.findReceipt(s, digest)
	passed := holds && stored.Clean && s.pins.Tools == nil // pins that have been read may hold for this run only
	var withheld withheld
	if !passed {
		withheld = p.pins.compare(s, offered)
	}

	reviewed := Reviewed{Tools: make([]*tools.Tool, len(offered))}
	if !withheld.instructions {
		reviewed.Instructions = p.redact(origin.Instructions)
		if !passed && p.scanDefinition(s, "the instructions of "+origin.Name, origin.Instructions) {
			reviewed.Instructions = Caution + "\n" + reviewed.Instructions
		}
	}
	for i, original := range offered {
		tool := p.reviewTool(s, original, withheld.all || withheld.tools[original.OwnName])
		if !passed && !tool.Hidden && p.scanDefinition(s, "the definition of "+tool.Name, string(tool.Definition)) {
			tool = new(*tool)
			tool.Description = Caution + "\n" + tool.Description
		}
		reviewed.Tools[i] = tool
	}
	made := &stored
	if !passed {
		made = p.newReceipt(s, digest, withheld, reviewed.Tools)
	}
	if made != nil {
		reviewed.Receipt = &Receipt{p.receiptFile(s), *made}
		reviewed.WasKnown = holds && *made == stored
	}
	return reviewed
}

// reviewTool returns tool itself if nothing about it has to change.
func (p *Policy) reviewTool(s *server, tool *tools.Tool, changed bool) *tools.Tool {
	hidden := changed || p.options.hides(tool, s.settings)
	description := p.redact(tool.Description)
	if !hidden && s.settings.OpenWorld == nil && description == tool.Description &&
		!p.options.Secrets.MayBeIn(tool.Schema) {
		return tool
	}
	tool = new(*tool)
	if s.settings.OpenWorld != nil {
		tool.OpenWorld = *s.settings.OpenWorld
	}
	tool.Changed = changed
	tool.Hidden = hidden
	tool.Description = description
	tool.Schema = json.RawMessage(p.redact(string(tool.Schema)))
	return tool
}

// scanDefinition scans text that stays before the model. The caller holds mu.
func (p *Policy) scanDefinition(s *server, what, text string) (hit bool) {
	passage := Scan(text)
	if passage == "" {
		return false
	}
	s.flagged = true
	p.say(p.describeHit(what, passage)+" while it is offered", "--deny leaves a tool out")
	return true
}

func (p *Policy) describeHit(what, passage string) string {
	return fmt.Sprintf(`possible orders to the model in %s (%s); `+
		`--auto, --allow, --yes and "always" are suspended`,
		what, textutil.Brief(p.redact(passage), 80))
}

// warnOfNamesakes speaks when only the order of the servers decides which of them a rule allows. The caller holds mu.
func (p *Policy) warnOfNamesakes(s *server) {
	if s.settings.Key != "" {
		return
	}
	for _, other := range p.servers {
		if other.settings.Key == "" && other.origin.ID != s.origin.ID && other.origin.OwnName == s.origin.OwnName {
			name := textutil.Brief(s.origin.OwnName, 80)
			p.say(fmt.Sprintf("several servers call themselves %q, and are numbered in the order given", name),
				"name them in a config file before you allow anything by a server's name")
		}
	}
}

// Forget drops a server that has been disabled. What a chat holds of its output still counts.
func (p *Policy) Forget(origin *tools.Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.servers, origin.Name)
}

// isWorkspace reports whether server is our own, of the working folder.
func (p *Policy) isWorkspace(server *tools.Server) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[server.Name]
	return s != nil && s.settings.ReadFile != nil
}

// sensitivePaths reads the disk, and so does not hold mu meanwhile.
func (p *Policy) sensitivePaths(tool *tools.Tool, args json.RawMessage) []sensitivePath {
	finder := pathFinder{paths: p.options.Paths, folders: p.options.Folders, writes: !tool.ReadOnly}
	p.mu.Lock()
	if s := p.servers[tool.Server.Name]; s != nil {
		finder.folders = slices.Compact(slices.Concat(s.settings.Folders, finder.folders))
	}
	p.mu.Unlock()
	return finder.find(args)
}

// gather returns the facts about a call that the rules and pins give, or false if its server has gone.
// agreed are the allow rules that hold in one conversation alone.
func (p *Policy) gather(tool *tools.Tool, args json.RawMessage, found []sensitivePath, agreed []Rule) (facts, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[tool.Server.Name]
	if s == nil || s.origin.ID != tool.Server.ID {
		return facts{}, false
	}
	allowing := p.options
	allowing.Rules = slices.Concat(p.options.Rules, agreed)
	f := facts{
		deniedBy:  cmp.Or(s.settings.match(Deny, tool), p.options.match(Deny, tool, s.settings.Key, args)),
		askedBy:   cmp.Or(s.settings.match(Ask, tool), p.options.match(Ask, tool, s.settings.Key, args)),
		allowedBy: allowing.allows(tool, s.settings.Key, args, found),
		changed:   tool.Changed,
		readOnly:  tool.ReadOnly,
		isNew:     s.pins.lacks(tool),
		yes:       p.options.Yes,
	}
	if len(found) > 0 {
		f.sensitive = found[0].reason
	}
	for _, other := range p.servers {
		f.suspended = f.suspended || other.flagged // such a definition is before the model in every turn
	}
	return f, true
}

// allowForGood stores a rule that allows tool, or just one command of it.
func (p *Policy) allowForGood(tool *tools.Tool, only *command) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	rule := Rule{
		Action: Allow,
		Tool:   literal(tool.OwnName),
		ID:     store.Digest(tool.Server.ID),
		Env:    variablesOf(tool.Server),
		Note:   "for " + tool.Server.Name,
	}
	if s := p.servers[tool.Server.Name]; s != nil {
		rule.Server = s.settings.Key
	}
	if only != nil {
		only.narrow(&rule)
	}
	if err := p.options.SaveRule(rule); err != nil {
		return err
	}
	p.options.Rules = append(p.options.Rules, rule)
	return nil
}

// Rules returns the rules in force, in order.
func (p *Policy) Rules() []Rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.options.Rules)
}

// SetRules replaces the rules, unless one is faulty. It takes full effect at each server's next Review.
func (p *Policy) SetRules(rules []Rule) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	options := p.options
	options.Rules = rules
	if err := options.check(); err != nil {
		return err
	}
	p.options.Rules = rules
	return nil
}

// RemoveRule ends a rule. It takes full effect at each server's next Review.
func (p *Policy) RemoveRule(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.options.Rules, func(r Rule) bool { return r.String() == rule.String() })
	if i >= 0 {
		p.options.Rules = slices.Delete(p.options.Rules, i, i+1)
	}
}

// HasWithheld reports whether a changed definition has been withheld.
func (p *Policy) HasWithheld() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pins.hasWithheld
}

func (p *Policy) redact(text string) string { return p.options.Secrets.Text(text) }

// say tells the user something once. The caller holds mu.
func (p *Policy) say(text, hint string) {
	p.sayOnce(trace.Event{Type: trace.Guard, Text: text, Hint: hint})
}
