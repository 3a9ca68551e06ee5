package guard

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/shellline"
)

// A commandPattern is the "go test *" of run_command(go test *): one command, in which * stands for anything.
type commandPattern struct{ shellline.Command }

// cutPattern takes TOOL(PATTERN) apart. rest is what follows the opening parenthesis.
func cutPattern(tool string) (glob, rest string, found bool) {
	for i := 0; i < len(tool); i++ {
		switch tool[i] {
		case '\\':
			i++
		case '(':
			return strings.TrimSpace(tool[:i]), tool[i+1:], true
		}
	}
	return tool, "", false
}

// glob returns the part of the rule that names tools.
func (r Rule) glob() string {
	glob, _, _ := cutPattern(r.Tool)
	return glob
}

// pattern returns nil for a rule that is about whole tools.
func (r Rule) pattern() (*commandPattern, error) {
	glob, rest, found := cutPattern(r.Tool)
	if !found {
		return nil, nil
	}
	text, isClosed := strings.CutSuffix(rest, ")")
	if glob == "" || !isClosed {
		return nil, errors.New("it needs a tool, and then a command in parentheses")
	}
	line, err := shellline.Parse(text)
	// The parser takes a wildcard in the program's name for something that it cannot know.
	filled, _ := shellline.Parse(strings.ReplaceAll(text, "*", "x"))
	// A shell that is given a line is never plain, but a rule may well forbid it.
	isPlain := filled.Plain || r.Action != Allow && len(filled.Wrapped) > 0
	if err != nil || !isPlain || len(line.Commands) != 1 || len(line.Commands[0].Words) == 0 {
		return nil, errors.New("it must hold one command, with no operator, substitution or redirection")
	}
	return &commandPattern{line.Commands[0]}, nil
}

// holdsPattern tests a call against the rule's pattern, if it has one.
func (r Rule) holdsPattern(args json.RawMessage) truth {
	pattern, err := r.pattern()
	if err != nil {
		return maybe
	}
	if pattern == nil {
		return yes
	}
	var answers []truth
	for _, m := range rawjson.Members(gjson.ParseBytes(args)) {
		if kindOf(m.Key) == shellArgument {
			answers = append(answers, pattern.test(gjson.Parse(m.Raw)))
		}
	}
	// A glob also reaches tools that run nothing. A tool that is named may take its command in some other way.
	if len(answers) == 0 && strings.HasSuffix(r.glob(), "*") {
		return no
	}
	return unanimous(answers)
}

// test is yes if the line does nothing but run commands that match, and no if it runs none that might.
func (p commandPattern) test(value gjson.Result) truth {
	line, err := shellline.Parse(value.Str)
	if value.Type != gjson.String || err != nil || line.Opaque {
		return maybe
	}
	const separator = "\x00" // no word of a plain line holds it, so "go test" in quotes is not go test
	strict := wildcards(slices.Concat(p.Variables, p.Words), separator)
	differs := func(c shellline.Command) bool {
		words := strings.Join(slices.Concat(c.Variables, c.Words), separator)
		return len(c.Variables) != len(p.Variables) || !strict.MatchString(words)
	}
	if line.Plain && len(line.Commands) > 0 && !slices.ContainsFunc(line.Commands, differs) {
		return yes
	}
	loose := wildcards(p.Words, " ")
	mayMatch := func(c shellline.Command) bool { return slices.ContainsFunc(c.Spellings(), loose.MatchString) }
	if slices.ContainsFunc(slices.Concat(line.Commands, line.Wrapped), mayMatch) {
		return maybe
	}
	return no
}

// wildcards returns the expression for words that are joined by separator. A last word * also stands for no word.
func wildcards(words []string, separator string) *regexp.Regexp {
	text, isOpen := strings.CutSuffix(strings.Join(words, separator), separator+"*")
	expression := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD")), `\*`, ".*")
	if isOpen {
		expression += "(?:" + separator + ".*)?"
	}
	return regexp.MustCompile("^(?s:" + expression + ")$")
}

// SplitRules splits a list of rules at the commas that stand outside their patterns.
func SplitRules(list string) (rules []string) {
	var quote byte
	var start, depth int
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case depth > 0 && (c == '"' || c == '\''):
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			rules = append(rules, list[start:i])
			start = i + 1
		}
	}
	return append(rules, list[start:])
}
