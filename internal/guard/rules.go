package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

// An Action is what a Rule does to the calls that it matches.
type Action string

// The actions, strongest first.
const (
	Deny  Action = "deny"
	Ask   Action = "ask"
	Allow Action = "allow"
)

// A Rule comes from a flag or, in this JSON form, from the config file.
type Rule struct {
	Action Action               `json:"action"`
	Tool   string               `json:"tool"`             // a glob on tool or server__tool, and perhaps a (command)
	Server string               `json:"server,omitempty"` // a config key or a URL, never the name a server gives itself
	ID     string               `json:"id,omitempty"`     // a digest, since a command or URL may hold a secret
	Env    string               `json:"env,omitempty"`    // a digest of the variables that the server's entry sets
	Note   string               `json:"note,omitempty"`   // for the reader
	When   map[string]Condition `json:"when,omitempty"`   // by argument; all must hold
	Unless map[string]Condition `json:"unless,omitempty"` // the rule lapses if all of these hold
	Exact  bool                 `json:"exact,omitempty"`  // the call has no argument but those of When, and a timeout
	Flag   string               `json:"-"`                // the flag or variable that set it
}

// ParseRule reads a rule from the config file.
// An unknown key is an error, since a misspelt condition would widen the rule.
func ParseRule(raw json.RawMessage) (rule Rule, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&rule); err != nil {
		return rule, err
	}
	if !slices.Contains([]Action{Deny, Ask, Allow}, rule.Action) || rule.Tool == "" {
		return rule, errors.New(`it needs a "tool", and an "action" of deny, ask or allow`)
	}
	for _, conditions := range []map[string]Condition{rule.When, rule.Unless} {
		for name, condition := range conditions {
			if err := condition.check(); err != nil {
				return rule, fmt.Errorf("the condition on %s %w", name, err)
			}
		}
	}
	return rule, nil
}

func (r Rule) String() string {
	if r.Flag != "" {
		return r.Flag + " " + r.Tool
	}
	return "the rule " + string(rawjson.Encode(r))
}

func (o *Options) check() error {
	patterns := slices.Clone(o.Allowlist)
	for _, rule := range o.Rules {
		if _, err := rule.pattern(); err != nil {
			const hint = `write it like "run_command(go test *)", with a rule for each command`
			return fault.Usage(fmt.Errorf("%s is not valid: %w", rule, err), hint)
		}
		patterns = append(patterns, rule.glob())
	}
	for _, pair := range o.Cross {
		from, to, _ := strings.Cut(pair, ":")
		if from == "" || to == "" {
			return fault.Usage(fmt.Errorf("--allow-cross %q does not name two servers", pair), "write it as FROM:TO")
		}
	}
	for _, pattern := range append(patterns, o.Cross...) {
		if _, err := path.Match(pattern, ""); err != nil {
			const hint = `use *, ? and [a-z], and \ before such a character that is meant literally`
			return fault.Usage(fmt.Errorf("%q is not a valid glob", pattern), hint)
		}
	}
	return nil
}

// hides reports whether tool is denied whatever its arguments.
func (o *Options) hides(tool *tools.Tool, settings Settings) bool {
	return o.offList(tool) || settings.match(Deny, tool) != "" || slices.ContainsFunc(o.Rules, func(r Rule) bool {
		isUnconditional := len(r.When)+len(r.Unless) == 0 && !r.Exact && r.glob() == r.Tool
		return r.Action == Deny && isUnconditional && r.covers(tool, settings.Key)
	})
}

func (o *Options) offList(tool *tools.Tool) bool {
	listed := slices.ContainsFunc(o.Allowlist, func(glob string) bool { return surelyNames(glob, tool) })
	return len(o.Allowlist) > 0 && !listed
}

// match names the first rule with this action that applies to the call, or returns "".
func (o *Options) match(action Action, tool *tools.Tool, key string, args json.RawMessage) string {
	if action == Deny && o.offList(tool) {
		return "it is not in AGENT_GUARD_ALLOWLIST"
	}
	return o.firstRule(func(r Rule) bool { return r.Action == action && r.covers(tool, key) }, args)
}

// allows names what allows a call that has these sensitive paths, or returns "".
func (o *Options) allows(tool *tools.Tool, key string, args json.RawMessage, found []sensitivePath) string {
	mayAllow := func(r Rule) bool {
		isUnnamed := func(path sensitivePath) bool { return !r.names(path, o.Paths) }
		return r.Action == Allow && r.covers(tool, key) && !slices.ContainsFunc(found, isUnnamed)
	}
	if rule := o.firstRule(mayAllow, args); rule != "" || len(found) > 0 {
		return rule
	}
	var rules []string
	for _, one := range splitCommands(args) {
		// An exact rule is for its line alone: after a cd, that would do something else.
		rule := o.firstRule(func(r Rule) bool { return !r.Exact && mayAllow(r) }, one)
		if rule == "" {
			return ""
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return strings.Join(rules, " and ")
}

// firstRule names the first of the eligible rules whose conditions hold, or returns "".
func (o *Options) firstRule(isEligible func(Rule) bool, args json.RawMessage) string {
	for i, r := range o.Rules {
		if !isEligible(r) {
			continue
		}
		if r.Exact && r.hasOtherArguments(args) {
			continue
		}
		applies := min(holdsAll(r.When, args), r.holdsPattern(args))
		if len(r.Unless) > 0 {
			applies = min(applies, yes-holdsAll(r.Unless, args))
		}
		// Where it cannot be told, the call gets the stricter treatment.
		if applies == no || applies == maybe && r.Action == Allow {
			continue
		}
		if r.Flag != "" {
			return r.String()
		}
		where := locale.InChat(fmt.Sprintf(" (number %d in /guard)", i+1), "")
		return fmt.Sprintf("the rule to %s %s%s", r.Action, r.Tool, where)
	}
	return ""
}

// covers reports whether the rule is about tool. Servers choose their tools' names and often their own,
// so a rule that permits reads names narrowly, and one that restricts reads them widely.
func (r Rule) covers(tool *tools.Tool, key string) bool {
	switch {
	case r.Server != "" && r.Server != key && r.Server != tool.Server.ID:
		return false
	case r.ID != "" && r.ID != store.Digest(tool.Server.ID):
		return false
	case r.Env != "" && r.Env != variablesOf(tool.Server):
		return false
	case r.Server != "" || r.ID != "":
		return tool.Matches(r.glob())
	case r.Action == Allow:
		return surelyNames(r.glob(), tool)
	}
	return tool.Matches(r.glob()) || key == "" && mightName(r.glob(), tool)
}

// variablesOf ties a consent to the variables of the server's entry, which may choose an account or a database.
func variablesOf(server *tools.Server) string { return store.Digest(server.Environment) }

// surelyNames is Matches, except that a tool that calls itself mail__send does not pass for a tool of mail.
func surelyNames(glob string, tool *tools.Tool) bool {
	if !strings.Contains(glob, "__") || tool.Name == tool.OwnName {
		return tool.Matches(glob)
	}
	return (&tools.Tool{OwnName: tool.Server.Name + "__" + tool.OwnName}).Matches(glob)
}

// mightName matches a server by the name that it asked for, which another may have taken, leaving it mail-2.
func mightName(glob string, tool *tools.Tool) bool {
	unnumbered := strings.TrimSuffix(strings.TrimRight(tool.Server.Name, "0123456789"), "-")
	if !strings.HasPrefix(tool.Server.Name, unnumbered+"-") {
		unnumbered = tool.Server.Name
	}
	return slices.ContainsFunc([]string{unnumbered, tool.Server.OwnName}, func(name string) bool {
		return (&tools.Tool{OwnName: name + "__" + tool.OwnName}).Matches(glob)
	})
}

// literal returns the glob that matches only name.
func literal(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "(", `\(`).Replace(name)
}
