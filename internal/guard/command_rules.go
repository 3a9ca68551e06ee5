package guard

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/shellline"
)

// isExact reports whether the condition holds for just one value.
func (c Condition) isExact() bool {
	if c.Matches == "" {
		return c.Equals != nil
	}
	expression, err := regexp.Compile(strings.TrimSuffix(strings.TrimPrefix(c.Matches, "^"), "$"))
	if err != nil {
		return false
	}
	_, isLiteral := expression.LiteralPrefix()
	return isLiteral
}

// testCommand is yes if the line does nothing but run commands that match, and no if it runs none that does.
// So an allow rule needs every command, and a deny rule catches any.
func (c Condition) testCommand(text string, kind argumentKind) truth {
	test := c.matcher()
	whole := test(text)
	if whole == yes && c.isExact() {
		return yes
	}
	line, err := shellline.Parse(text)
	if (err != nil || line.Opaque) && kind == shellArgument { // code need not be shell at all
		return maybe
	}
	differs := func(command shellline.Command) bool { return test(command.Text) != yes }
	if line.Plain && len(line.Commands) > 0 && !slices.ContainsFunc(line.Commands, differs) {
		return yes
	}
	mayMatch := func(command shellline.Command) bool {
		return slices.ContainsFunc(command.Spellings(), func(spelling string) bool { return test(spelling) != no })
	}
	if whole != no || slices.ContainsFunc(slices.Concat(line.Commands, line.Wrapped), mayMatch) {
		return maybe
	}
	return no
}

// splitCommands returns args once for each command of its plain line, so that each may be allowed by another rule.
func splitCommands(args json.RawMessage) (each []json.RawMessage) {
	members := rawjson.Members(gjson.ParseBytes(args))
	at := slices.IndexFunc(members, func(m rawjson.Member) bool { return kindOf(m.Key) == shellArgument })
	if at < 0 {
		return nil
	}
	line, err := shellline.Parse(gjson.Parse(members[at].Raw).Str)
	if err != nil || !line.Plain {
		return nil
	}
	for _, command := range line.Commands {
		members[at].Raw = quote(command.Text)
		each = append(each, json.RawMessage(members.String()))
	}
	return each
}
