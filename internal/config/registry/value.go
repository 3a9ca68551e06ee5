package registry

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentchat/internal/base/textutil"
)

const maxValue = 4096

// While a value is put together, a mark stands for each part that is ours or the user's. All the rest is the
// registry's, and is checked as a whole, since harmless pieces can join into a reference.
var (
	marks       = textutil.Pattern(`\x00\d+\x00`)
	placeholder = textutil.Pattern(`\{[^{}]+\}`)
	notWord     = textutil.Pattern(`[^A-Za-z0-9]+`)
)

func (p *planner) mark(text string) string {
	p.ours = append(p.ours, text)
	return fmt.Sprintf("\x00%d\x00", len(p.ours)-1)
}

func (p *planner) unmark(text string) string {
	return marks().ReplaceAllStringFunc(text, func(mark string) string {
		i, _ := strconv.Atoi(strings.Trim(mark, "\x00"))
		return p.ours[i]
	})
}

// value returns an input as the config file spells it, or "" if it is left out.
// source is the user's variable that may supply it; "" stands for one that is named after the entry.
func (p *planner) value(label string, input Input, source string) (string, error) {
	text, err := p.marked(label, input, source)
	return p.unmark(text), err
}

func (p *planner) marked(label string, input Input, source string) (string, error) {
	if source != "" {
		input = p.asVariable(input, source)
	}
	text, err := p.resolve(label, input, source)
	if err != nil || text == "" {
		return "", err
	}
	text, err = p.substitute(text, input)
	if err != nil {
		return "", err
	}
	if len(text) > maxValue {
		return "", fmt.Errorf("the value of %s is over %d bytes", quote(label), maxValue)
	}
	// A marked part may turn out empty, or begin with a brace or a letter.
	if p.options.Expands(marks().ReplaceAllString(text, "")) || strings.Contains(text, "$\x00") {
		return "", fmt.Errorf("the value of %s would read your variables or files", quote(label))
	}
	return text, nil
}

// asVariable lets the user's variable source stand for a whole value that is made of {variables}:
// always if the value is just one of them, and otherwise if source is set.
func (p *planner) asVariable(input Input, source string) Input {
	for _, found := range placeholder().FindAllString(input.Value, -1) {
		name := found[1 : len(found)-1]
		variable, declared := input.Variables[name]
		if !declared || variable.Value != "" {
			continue
		}
		if found == input.Value && (isSet(source) || !isSet(p.ownVariable(name))) {
			variable.IsRequired = variable.IsRequired || input.IsRequired
			variable.IsSecret = variable.IsSecret || (input.IsSecret && variable.Default == "")
			variable.Description = cmp.Or(variable.Description, input.Description)
			variable.Variables = nil
			return variable
		}
		if isSet(source) {
			return Input{IsRequired: input.IsRequired}
		}
	}
	return input
}

func isSet(variable string) bool { return os.Getenv(variable) != "" }

// ownVariable names the user's variable for an input that has no such name itself.
// The prefix keeps a registry from choosing names that spell one of the user's other variables.
func (p *planner) ownVariable(label string) string {
	return strings.ToUpper(notWord().ReplaceAllString("MCP_"+p.options.Key+"_"+textutil.Clip(label, 60), "_"))
}

// substitute fills in the {variables} of text. It returns "" if an optional input lacks one of them.
func (p *planner) substitute(text string, input Input) (string, error) {
	values := map[string]string{}
	for _, found := range placeholder().FindAllString(text, -1) {
		name := found[1 : len(found)-1]
		variable, declared := input.Variables[name]
		if !declared || values[found] != "" {
			continue
		}
		variable.IsRequired = variable.IsRequired || input.IsRequired
		variable.IsSecret = variable.IsSecret || (input.IsSecret && variable.Default == "")
		value, err := p.resolve(name, variable, "")
		if err != nil || value == "" {
			return "", err
		}
		values[found] = value
	}
	fill := func(found string) string { return cmp.Or(values[found], found) }
	return placeholder().ReplaceAllStringFunc(text, fill), nil
}

// resolve takes the registry's fixed value, else the user's variable, else the default, else what the user types.
func (p *planner) resolve(label string, input Input, source string) (string, error) {
	if err := p.count(); err != nil {
		return "", err
	}
	if input.IsSecret {
		input.Default = ""
	}
	if input.Value == "" && p.options.Expands(input.Default) {
		p.note("did not use the default of %s, which would read your variables or files", quote(label))
		input.Default = ""
	}
	text := cmp.Or(input.Value, input.Default)
	if len(text) > maxValue {
		return "", fmt.Errorf("the value of %s is over %d bytes", quote(label), maxValue)
	}
	if strings.ContainsFunc(text, unicode.IsControl) || strings.ContainsFunc(text, textutil.Invisible) {
		return "", fmt.Errorf("the value of %s holds characters that cannot be seen", quote(label))
	}
	source = cmp.Or(source, p.ownVariable(label))
	if input.Value == "" && isSet(source) {
		return p.refer(input, source), nil
	}
	if text != "" {
		return text, nil
	}
	return p.fromUser(label, input, source)
}

// refer passes on a variable that the user has set. Its value stays out of the entry.
func (p *planner) refer(input Input, source string) string {
	if strings.ContainsAny(input.Default, "{}") || input.IsRequired && input.Default == "" {
		p.note("it will be given your variable %s", source)
		return p.mark("${" + source + "}")
	}
	p.note("it will be given your variable %s, whenever that is set", source)
	return p.mark("${" + source + ":-" + input.Default + "}")
}

func (p *planner) fromUser(label string, input Input, source string) (string, error) {
	if p.options.Ask != nil && (input.IsRequired || input.IsSecret) {
		answer, err := p.options.Ask(quote(label), input)
		if err != nil {
			return "", err
		}
		if answer != "" {
			return p.keep(answer, input, source)
		}
	}
	if !input.IsRequired {
		p.note("left out the optional %s; to pass it on, set %s and install again", quote(label), source)
		return "", nil
	}
	p.note("set the variable %s before you use it: it will be given that as %s", source, quote(label))
	return p.mark("${" + source + "}"), nil
}

func (p *planner) keep(answer string, input Input, source string) (string, error) {
	if len(input.Choices) > 0 && !slices.Contains(input.Choices, answer) {
		return "", fmt.Errorf("the answer is not one of %s", quote(strings.Join(input.Choices, ", ")))
	}
	if !input.IsSecret {
		return p.mark(answer), nil
	}
	// The random part keeps it from replacing a file that another entry reads.
	path := filepath.Join(p.options.SecretsDir, source+"-"+rand.Text()[:8])
	p.plan.Secrets[path] = answer
	return p.mark("${file:" + path + "}"), nil
}
