package flow

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
)

const (
	opening = "${{"
	closing = "}}"
)

// A template is text with expressions in it. It is split once, when the file is read,
// so that nothing which an expression gives is ever looked at again.
type template struct {
	source      string
	texts       []string // before each expression, and after the last
	expressions []*expression
}

// parseTemplate returns as much as it could read, even with an error.
func parseTemplate(text string) (*template, error) {
	t := &template{source: text}
	for {
		before, rest, found := strings.Cut(text, opening)
		t.texts = append(t.texts, before)
		if !found {
			return t, nil
		}
		end := findClosing(rest)
		if end < 0 {
			return t, errors.New(`a ${{ is not closed; for the characters themselves, write ${{ "${{" }}`)
		}
		e, err := compile(rest[:end])
		if err != nil {
			return t, err
		}
		t.expressions = append(t.expressions, e)
		text = rest[end+len(closing):]
	}
}

// findClosing returns where the first }} outside an expression's strings and maps is, or -1.
func findClosing(text string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], closing):
			return i
		}
	}
	return -1
}

// whole returns the expression if it is all there is to t.
func (t *template) whole() *expression {
	if t != nil && len(t.expressions) == 1 && len(t.texts) == 2 && t.texts[0] == "" && t.texts[1] == "" {
		return t.expressions[0]
	}
	return nil
}

// fill returns the JSON of t. One whole expression keeps its type; anything else is a string.
func (s scope) fill(t *template) (json.RawMessage, error) {
	if e := t.whole(); e != nil {
		value, err := s.evaluate(e)
		if err != nil {
			return nil, err
		}
		raw, err := s.values.encode(nil, value)
		return raw, e.blame(err)
	}
	var out strings.Builder
	for i, e := range t.expressions {
		value, err := s.evaluate(e)
		if err != nil {
			return nil, err
		}
		text, err := s.values.text(value)
		out.WriteString(t.texts[i] + text)
		if out.Len() > maxValue {
			err = errTooLarge
		}
		if err != nil {
			return nil, e.blame(err)
		}
	}
	return rawjson.Encode(out.String() + t.texts[len(t.expressions)]), nil
}

// render returns n as JSON, with what fill gives in place of each template.
func (f *Flow) render(n *rawjson.Node, fill func(*template) (json.RawMessage, error)) (json.RawMessage, error) {
	size := 0
	return n.Render(func(text *rawjson.Node) (json.RawMessage, error) {
		t := f.templates[text]
		if t == nil {
			return text.JSON(), nil
		}
		raw, err := fill(t)
		size += len(raw)
		if err == nil && size > maxValue {
			return nil, errTooLarge
		}
		return raw, err
	})
}

// isLiteral reports whether n holds no template.
func (f *Flow) isLiteral(n *rawjson.Node) bool {
	holdsTemplate := func(child *rawjson.Node) bool { return !f.isLiteral(child) }
	return f.templates[n] == nil && !slices.ContainsFunc(n.Children(), holdsTemplate)
}

// Escape returns the template that gives text.
func Escape(text string) string { return strings.ReplaceAll(text, opening, Embed(`"${{"`)) }

// Embed returns the template that gives the value of expression.
func Embed(expression string) string { return opening + " " + expression + " " + closing }
