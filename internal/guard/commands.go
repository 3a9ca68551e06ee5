package guard

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// A command is the arguments of a call that runs whatever it is given, without its timeout. Consent to such a tool
// would be consent to anything, so it is given to one command at a time.
type command struct{ arguments rawjson.Object }

// commandOf returns nil unless the tool's schema or the call has a command or code, as free text.
func commandOf(tool *tools.Tool, args json.RawMessage) *command {
	declared := rawjson.Members(gjson.GetBytes(tool.Schema, "properties"))
	takesCommand := func(m rawjson.Member) bool {
		schema := declared.Get(m.Key)
		isNumber := slices.Contains([]string{"integer", "number"}, schema.Get("type").Str)
		return kindOf(m.Key).runs() && !schema.Get("enum").Exists() && !isNumber
	}
	given := withoutTimeout(args)
	if !slices.ContainsFunc(slices.Concat(declared, given), takesCommand) && !slices.ContainsFunc(given, nestsCommand) {
		return nil
	}
	for i, member := range given {
		given[i].Raw = string(rawjson.Encode(rawjson.Decode([]byte(member.Raw)))) // one spelling for each value
	}
	slices.SortStableFunc(given, func(a, b rawjson.Member) int { return strings.Compare(a.Key, b.Key) })
	return &command{given}
}

// nestsCommand finds one as in {"steps": [{"command": "make"}]}.
func nestsCommand(m rawjson.Member) (found bool) {
	eachString("", gjson.Parse(m.Raw), 0, func(key, _ string) { found = found || kindOf(key).runs() })
	return found
}

func withoutTimeout(args json.RawMessage) rawjson.Object {
	members := rawjson.Members(gjson.ParseBytes(args))
	members.Delete("timeout")
	return members
}

// digest stands for the command in a saved chat, where its text might be redacted. It is "" for no command.
func (c *command) digest() string {
	if c == nil {
		return ""
	}
	return store.Digest(c.arguments.String())
}

func (c *command) String() string { return textutil.Brief(c.arguments.String(), 200) }

// narrow makes rule hold for this command alone.
func (c *command) narrow(rule *Rule) {
	rule.Exact = true
	rule.When = map[string]Condition{}
	for _, member := range c.arguments {
		rule.When[member.Key] = Condition{Equals: json.RawMessage(member.Raw)}
	}
}

// hasOtherArguments reports whether args has one, besides a timeout, that the rule does not test.
func (r Rule) hasOtherArguments(args json.RawMessage) bool {
	return slices.ContainsFunc(withoutTimeout(args), func(m rawjson.Member) bool {
		_, isTested := r.When[m.Key]
		return !isTested
	})
}
