package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
)

const (
	maxWays   = 20  // packages, and remotes
	maxInputs = 200 // in one package or remote
)

var headerName = textutil.Pattern(`^[A-Za-z0-9][\w.-]{0,99}$`)

// An Entry is a server in the config file.
type Entry struct {
	Type     string            `json:"type,omitempty"`
	URL      string            `json:"url,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Command  string            `json:"command,omitempty"`
	Args     []string          `json:"args,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	OnDemand bool              `json:"onDemand"`
}

// A Plan is what installing a server would write.
type Plan struct {
	Entry   Entry
	Secrets map[string]string // what the user typed, by the file that the entry reads it from
	Notes   []string          // what the user should know before agreeing
}

// Options say where a plan gets the values that the registry leaves open.
type Options struct {
	Key        string // the entry's name
	SecretsDir string
	Expands    func(text string) bool                          // whether text reads as a reference
	Ask        func(label string, input Input) (string, error) // nil if nobody is asked
}

// A planner plans one package or remote.
type planner struct {
	options Options
	plan    Plan
	inputs  int
	ours    []string // the texts that the marks in a value stand for
}

// NewPlan uses the first package that can be installed safely, or else the first such remote.
func NewPlan(server Server, options Options) (Plan, error) {
	var ways []func(*planner) error
	for _, pkg := range server.Packages[:min(len(server.Packages), maxWays)] {
		pkg.Version = cmp.Or(pkg.Version, server.Version)
		ways = append(ways, func(p *planner) error { return p.usePackage(pkg) })
	}
	for _, remote := range server.Remotes[:min(len(server.Remotes), maxWays)] {
		ways = append(ways, func(p *planner) error { return p.useRemote(remote) })
	}
	unasked := options
	unasked.Ask = nil
	var reasons []string
	for _, way := range ways {
		// A trial comes first, so that nobody types a secret for something that is then refused.
		if err := way(newPlanner(unasked)); err != nil {
			reasons = append(reasons, err.Error())
			continue
		}
		p := newPlanner(options)
		for _, reason := range reasons {
			p.note("another way to run it was passed over: %s", reason)
		}
		err := way(p)
		return p.plan, err
	}
	reason := cmp.Or(strings.Join(reasons, "; "), "it has neither a package nor a remote address")
	return Plan{}, fault.WithHint(fmt.Errorf("cannot install %s: %s", server.Name, reason),
		"if you trust it, follow its own instructions and use `agentchat mcp add`")
}

func newPlanner(options Options) *planner {
	entry := Entry{OnDemand: true, Env: map[string]string{}, Headers: map[string]string{}}
	return &planner{options: options, plan: Plan{Entry: entry, Secrets: map[string]string{}}}
}

func (p *planner) note(format string, args ...any) {
	p.plan.Notes = append(p.plan.Notes, fmt.Sprintf(format, args...))
}

func (p *planner) useRemote(remote Transport) error {
	switch remote.Type {
	case "streamable-http":
		p.plan.Entry.Type = "http"
	case "sse":
		p.plan.Entry.Type = "sse"
	default:
		return fmt.Errorf("its remote's transport %s is neither streamable-http nor sse", quote(remote.Type))
	}
	template := Input{Value: remote.URL, Variables: remote.Variables, IsRequired: true}
	marked, err := p.marked("url", template, "")
	if err != nil {
		return err
	}
	address, err := url.Parse(marks().ReplaceAllString(marked, "1"))
	if err != nil || !isWeb(address) || address.User != nil || strings.ContainsAny(marked, "{} ") {
		return fmt.Errorf("its address %s is not a plain http or https URL", quote(remote.URL))
	}
	if address.Scheme == "http" {
		p.note("its address is http, so nothing that is sent to it is encrypted")
	}
	p.plan.Entry.URL = p.unmark(marked)
	for _, header := range remote.Headers {
		if !headerName().MatchString(header.Name) {
			return fmt.Errorf("%s is not a header's name", quote(header.Name))
		}
		value, err := p.value(header.Name, header, "")
		if err != nil {
			return err
		}
		if value != "" {
			p.plan.Entry.Headers[header.Name] = value
		}
	}
	return nil
}

// count bounds the work, the questions and the length of what the user must read.
func (p *planner) count() error {
	p.inputs++
	if p.inputs > maxInputs {
		return errors.New("it has too many arguments, variables and headers")
	}
	return nil
}
