// Package yamltree reads a YAML or JSON file into a tree whose nodes know their lines.
package yamltree

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"github.com/tailscale/hujson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// The limits of a file.
const (
	MaxSize  = 4 << 20 // of the file, and again of what its aliases add
	maxDepth = 64
	maxMarks = 600_000 // see checkMarks
)

// An Error is something wrong at a line of a file.
type Error struct {
	Line int
	Text string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Text) }

// Normalize ends every line of text with one \n. Without the last, the lexer can lose a word.
func Normalize(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return strings.TrimSuffix(text, "\n") + "\n"
}

// Read reads one document of YAML, and so of JSON. The caller holds text to MaxSize. Any error is an *Error.
func Read(text string) (*rawjson.Node, error) {
	text = Normalize(text)
	if err := checkMarks(text); err != nil {
		return nil, err
	}
	text = withoutJSONComments(text)
	tokens := lexer.Tokenize(text)
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(err, text)
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	if len(documents) == 0 {
		return nil, &Error{1, "the file is empty"}
	}
	if len(documents) > 1 {
		line := documents[1].Body.GetToken().Position.Line
		return nil, &Error{line, "a second document starts here; a file holds only one"}
	}
	r := reader{anchors: map[string]*rawjson.Node{}}
	root := r.read(documents[0].Body, 0)
	return root, r.err
}

// checkMarks bounds memory. The lexer takes hundreds of bytes for a token, and cannot be stopped midway.
// So what may start a token is counted first, even inside text, which only the lexer could tell apart.
func checkMarks(text string) error {
	marks := 0
	for i := range len(text) {
		switch text[i] {
		case '[', ']', '{', '}', ',', ':', '&', '*', '!', '?', '\n':
			marks += 2
		case '"', '\'': // a pair makes one token
			marks++
		case '-':
			if text[i+1] == ' ' || text[i+1] == '\t' { // the last byte is a line end
				marks += 2
			}
		}
		if marks > 2*maxMarks {
			const format = "the file is over the limit of %d brackets, commas, line ends and other marks; " +
				"pass large data as an input"
			return &Error{1 + strings.Count(text[:i], "\n"), fmt.Sprintf(format, maxMarks)}
		}
	}
	return nil
}

// withoutJSONComments blanks the comments of a JSON file, so that its lines stay where they are.
func withoutJSONComments(text string) string {
	const maxBrackets = 200_000 // hujson has no limit on depth, which the brackets bound
	if strings.Count(text, "[")+strings.Count(text, "{") >= maxBrackets {
		return text
	}
	plain, err := hujson.Standardize([]byte(text))
	if err != nil {
		return text
	}
	return string(plain)
}

// checkTokens runs before the parser, whose cost grows with the square of the depth.
func checkTokens(tokens token.Tokens) error {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.MappingStartType, token.SequenceStartType:
			depth++
		case token.MappingEndType, token.SequenceEndType:
			depth--
		case token.TagType:
			if t.Value != "!!str" {
				text := t.Value + " is read as a YAML tag; put quotes around a value that starts with !"
				return &Error{t.Position.Line, text}
			}
		}
		if depth > maxDepth || t.Type == token.SequenceEntryType && t.Position.Column > 16*maxDepth {
			return tooDeep(t.Position.Line)
		}
	}
	return nil
}

func syntaxError(err error, text string) *Error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return &Error{1, err.Error()}
	}
	number := syntax.GetToken().Position.Line
	lines := strings.Split(text, "\n")
	line := lines[min(max(number, 1), len(lines))-1]
	// The line is quoted, so that a tab or an odd space shows.
	message := fmt.Sprintf("%s, in %q", syntax.GetMessage(), textutil.Clip(line, 80))
	if strings.Contains(line, "${{") {
		message += "; put quotes around a value that holds ${{ }}"
	}
	return &Error{number, message}
}

func tooDeep(line int) *Error {
	return &Error{line, fmt.Sprintf("values are nested over the limit of %d levels", maxDepth)}
}

type reader struct {
	anchors map[string]*rawjson.Node
	copied  int   // about how many bytes aliases have added
	err     error // the first
}

func (r *reader) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = &Error{line, fmt.Sprintf(format, args...)}
	}
}

func (r *reader) read(from ast.Node, depth int) *rawjson.Node {
	n := &rawjson.Node{Line: from.GetToken().Position.Line, Text: "null"}
	if depth > maxDepth {
		r.fail(n.Line, "%s", tooDeep(n.Line).Text)
		return n
	}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.BoolNode:
		n.Text = fmt.Sprint(from.Value)
	case *ast.LiteralNode:
		n.Kind = rawjson.String
		n.Text = from.Value.Value
	case *ast.AnchorNode:
		n = r.read(from.Value, depth)
		r.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		if anchor := r.anchors[from.Value.GetToken().Value]; anchor != nil {
			return r.copy(anchor, n.Line, depth)
		}
		r.fail(n.Line, "there is no anchor called %s above", from.Value.GetToken().Value)
	case *ast.TagNode:
		n = r.read(from.Value, depth+1)
		if n.IsContainer() {
			r.fail(n.Line, "!!str takes neither a list nor a map")
		}
		n.Kind = rawjson.String
	case *ast.MappingKeyNode:
		return r.read(from.Value, depth+1)
	case *ast.SequenceNode:
		n.Kind = rawjson.List
		for _, value := range from.Values {
			n.Add(r.read(value, depth+1))
		}
	case *ast.MappingNode:
		n.Kind = rawjson.Map
		n.Add(r.members(from.Values, depth+1)...)
	case *ast.MappingValueNode:
		n.Kind = rawjson.Map
		n.Add(r.members([]*ast.MappingValueNode{from}, depth+1)...)
	default:
		// A number keeps its digits, however many. What JSON would not take for one, such as 01234, is text.
		t := from.GetToken()
		n.Text = t.Value
		if t.Indicator == token.QuotedScalarIndicator || !rawjson.IsNumber(n.Text) {
			n.Kind = rawjson.String
		}
	}
	return n
}

func (r *reader) members(pairs []*ast.MappingValueNode, depth int) (members []*rawjson.Node) {
	var merged []*rawjson.Node
	seen := map[string]bool{}
	for _, pair := range pairs {
		key := r.read(pair.Key, depth)
		value := r.read(pair.Value, depth)
		switch {
		case pair.Key.IsMergeKey() && value.Kind == rawjson.List:
			merged = append(merged, value.Children()...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.IsContainer():
			r.fail(key.Line, "a key must be text; put quotes around a value that holds ${{ }}")
		case seen[key.Text]:
			r.fail(key.Line, "the key %s is written twice", key.Text)
		default:
			seen[key.Text] = true
			value.Key = key.Text
			value.Line = key.Line
			members = append(members, value)
		}
	}
	for _, source := range merged {
		if source.Kind != rawjson.Map {
			r.fail(source.Line, "<< takes a map")
		}
		for _, member := range source.Children() {
			if !seen[member.Key] {
				seen[member.Key] = true
				members = append(members, member)
			}
		}
	}
	return members
}

// copy gives an alias nodes of its own, since what a template may name depends on where it stands.
func (r *reader) copy(from *rawjson.Node, line, depth int) *rawjson.Node {
	const overhead = 16
	n := &rawjson.Node{Kind: from.Kind, Line: line, Key: from.Key, Text: from.Text}
	r.copied += overhead + len(n.Key) + len(n.Text)
	if r.copied > MaxSize {
		r.fail(line, "aliases add more than the limit of %d MiB", MaxSize>>20)
	}
	if depth > maxDepth {
		r.fail(line, "%s", tooDeep(line).Text)
	}
	for _, child := range from.Children() {
		if r.err == nil {
			n.Add(r.copy(child, line, depth+1))
		}
	}
	return n
}
