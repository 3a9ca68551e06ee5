package flow

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The library's encoder is not used because it would have to be given numbers as Go's, which rounds large ones.

var plainPattern = pattern(`^[\pL_/][\pL\pN_./()+=!<> -]*$`)

// yamlMember writes n after its key.
func yamlMember(n *node, indent string) string {
	head := indent + yamlText(n.key) + ":"
	if line, fits := yamlLine(n); fits {
		return head + " " + line + "\n"
	} else if n.kind == textKind {
		return head + " " + yamlBlock(n.text, indent+"  ")
	}
	return head + "\n" + yamlChildren(n, indent+"  ")
}

func yamlChildren(n *node, indent string) string {
	var out strings.Builder
	for _, child := range n.children {
		switch line, fits := yamlLine(child); {
		case n.kind == mapKind:
			out.WriteString(yamlMember(child, indent))
		case fits:
			out.WriteString(indent + "- " + line + "\n")
		case child.kind == textKind:
			out.WriteString(indent + "- " + yamlText(child.text) + "\n")
		default:
			out.WriteString(indent + "- " + strings.TrimLeft(yamlChildren(child, indent+"  "), " "))
		}
	}
	return out.String()
}

// yamlLine returns n on one line, if it reads well there.
func yamlLine(n *node) (line string, fits bool) {
	switch {
	case n.kind == scalarKind:
		return n.text, true
	case n.kind == textKind:
		return yamlText(n.text), !suitsBlock(n.text)
	case len(n.children) == 0:
		return string(n.json()), true
	case n.kind == listKind && len(n.children) == 1 && n.children[0].kind == textKind && identifierPattern().MatchString(n.children[0].text):
		return "[" + yamlText(n.children[0].text) + "]", true
	}
	return "", false
}

func yamlText(text string) string {
	reserved := []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
	switch {
	case plainPattern().MatchString(text) && !strings.HasSuffix(text, " ") && !slices.Contains(reserved, strings.ToLower(text)):
		return text
	case strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // Go's escapes are all YAML's too
}

// suitsBlock reports whether text is several lines with no space that a block would lose.
func suitsBlock(text string) bool {
	body := strings.TrimSuffix(text, "\n")
	return strings.Contains(body, "\n") && strings.TrimSpace(body) == body && !strings.Contains(body, " \n") &&
		!strings.ContainsFunc(body, func(c rune) bool { return c != '\n' && !unicode.IsPrint(c) })
}

func yamlBlock(text, indent string) string {
	var out strings.Builder
	out.WriteString("|")
	if !strings.HasSuffix(text, "\n") {
		out.WriteString("-")
	}
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimRight("\n"+indent+strings.TrimSuffix(line, "\n"), " "))
	}
	return out.String() + "\n"
}
