package recorder

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// The library's encoder is not used because it would have to be given numbers as Go's, which rounds large ones.

var plainPattern = textutil.Pattern(`^[\pL_/][\pL\pN_./()+=!<> -]*$`)

// yamlMember writes n after its key.
func yamlMember(n *rawjson.Node, indent string) string {
	head := indent + yamlText(n.Key) + ":"
	if line, fits := yamlLine(n); fits {
		return head + " " + line + "\n"
	}
	if n.Kind == rawjson.String {
		return head + " " + yamlBlock(n.Text, indent+"  ")
	}
	return head + "\n" + yamlChildren(n, indent+"  ")
}

func yamlChildren(n *rawjson.Node, indent string) string {
	var out strings.Builder
	for _, child := range n.Children() {
		line, fits := yamlLine(child)
		switch {
		case n.Kind == rawjson.Map:
			out.WriteString(yamlMember(child, indent))
		case fits:
			out.WriteString(indent + "- " + line + "\n")
		case child.Kind == rawjson.String:
			out.WriteString(indent + "- " + yamlText(child.Text) + "\n")
		default:
			out.WriteString(indent + "- " + strings.TrimLeft(yamlChildren(child, indent+"  "), " "))
		}
	}
	return out.String()
}

// yamlLine returns n on one line, if it reads well there.
func yamlLine(n *rawjson.Node) (line string, fits bool) {
	switch {
	case n.Kind == rawjson.Scalar:
		return n.Text, true
	case n.Kind == rawjson.String:
		return yamlText(n.Text), !suitsBlock(n.Text)
	case len(n.Children()) == 0:
		return string(n.JSON()), true
	case n.Kind == rawjson.List && len(n.Children()) == 1 && isIdentifier(n.Children()[0]):
		return "[" + yamlText(n.Children()[0].Text) + "]", true
	}
	return "", false
}

func isIdentifier(n *rawjson.Node) bool {
	return n.Kind == rawjson.String && identifierPattern().MatchString(n.Text)
}

func yamlText(text string) string {
	reserved := []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
	isReserved := slices.Contains(reserved, strings.ToLower(text))
	printable := !strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) })
	switch {
	case plainPattern().MatchString(text) && !strings.HasSuffix(text, " ") && !isReserved:
		return text
	case strings.ContainsAny(text, `"\`) && printable:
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
