package flow

import (
	"encoding/json"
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

	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
)

type kind int

const (
	scalarKind kind = iota // null, a boolean or a number
	textKind
	listKind
	mapKind
)

// A node is a JSON value that knows where in the file it was written.
type node struct {
	kind     kind
	line     int
	key      string // in the map that holds it
	text     string // of a scalar, its JSON
	children []*node
	template *template // of a text that holds ${{ }}
}

func (n *node) get(key string) *node {
	if n != nil && n.kind == mapKind {
		if i := slices.IndexFunc(n.children, func(child *node) bool { return child.key == key }); i >= 0 {
			return n.children[i]
		}
	}
	return nil
}

func (n *node) isNull() bool { return n == nil || n.kind == scalarKind && n.text == "null" }

// literal reports whether n holds no template.
func (n *node) literal() bool {
	return n.template == nil && !slices.ContainsFunc(n.children, func(child *node) bool { return !child.literal() })
}

// json returns n as it was written, templates and all.
func (n *node) json() json.RawMessage {
	raw, _ := n.render(nil, nil)
	return raw
}

// render appends n to out as JSON. If there is a fill, it gives the JSON of each template.
func (n *node) render(out []byte, fill func(*template) (json.RawMessage, error)) (_ json.RawMessage, err error) {
	switch {
	case n.template != nil && fill != nil:
		raw, err := fill(n.template)
		if err == nil && len(out)+len(raw) > maxValue {
			err = errTooLarge
		}
		return append(out, raw...), err
	case n.kind == scalarKind:
		return append(out, n.text...), nil
	case n.kind == textKind:
		return append(out, rawjson.Encode(n.text)...), nil
	}
	brackets := "[]"
	if n.kind == mapKind {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == mapKind {
			out = append(append(out, rawjson.Encode(child.key)...), ':')
		}
		out, err = child.render(out, fill)
		if err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// readYAML reads one document of YAML, and so of JSON.
func readYAML(text string) (*node, *Problem) {
	// JSON may have comments; its lines stay where they are. hujson has no limit on depth, which the brackets bound.
	if strings.Count(text, "[")+strings.Count(text, "{") < 10*maxSteps {
		if plain, err := hujson.Standardize([]byte(text)); err == nil {
			text = string(plain)
		}
	}
	tokens := lexer.Tokenize(text)
	depth := 0
	for _, t := range tokens { // before the parser, whose cost grows with the square of the depth
		switch t.Type {
		case token.MappingStartType, token.SequenceStartType:
			depth++
		case token.MappingEndType, token.SequenceEndType:
			depth--
		case token.TagType:
			if t.Value != "!!str" {
				return nil, &Problem{t.Position.Line, t.Value + " is read as a YAML tag; put quotes around a value that starts with !"}
			}
		}
		if depth > maxDepth || t.Type == token.SequenceEntryType && t.Position.Column > 16*maxDepth {
			return nil, tooDeep(t.Position.Line)
		}
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		problem := &Problem{syntax.GetToken().Position.Line, syntax.GetMessage()}
		lines := strings.Split(text, "\n")
		line := lines[min(max(problem.Line, 1), len(lines))-1]
		problem.Text += fmt.Sprintf(", in %q", textutil.Clip(line, 80)) // quoted, so that a tab or an odd space shows
		if strings.Contains(line, opening) {
			problem.Text += "; put quotes around a value that holds ${{ }}"
		}
		return nil, problem
	} else if err != nil {
		return nil, &Problem{1, err.Error()}
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	if len(documents) == 0 {
		return nil, &Problem{1, "the file is empty; a flow needs steps"}
	} else if len(documents) > 1 {
		return nil, &Problem{documents[1].Body.GetToken().Position.Line, "a second document starts here; a file holds one flow"}
	}
	r := yamlReader{anchors: map[string]*node{}}
	root := r.read(documents[0].Body, 0)
	return root, r.problem
}

func tooDeep(line int) *Problem {
	return &Problem{line, fmt.Sprintf("values are nested over the limit of %d levels", maxDepth)}
}

type yamlReader struct {
	anchors map[string]*node
	copied  int // about how many bytes aliases have added
	problem *Problem
}

func (r *yamlReader) fail(line int, format string, args ...any) {
	if r.problem == nil {
		r.problem = &Problem{line, fmt.Sprintf(format, args...)}
	}
}

func (r *yamlReader) read(from ast.Node, depth int) *node {
	n := &node{line: from.GetToken().Position.Line, text: "null"}
	if depth > maxDepth {
		r.fail(n.line, "%s", tooDeep(n.line).Text)
		return n
	}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.BoolNode:
		n.text = fmt.Sprint(from.Value)
	case *ast.LiteralNode:
		n.kind = textKind
		n.text = from.Value.Value
	case *ast.AnchorNode:
		n = r.read(from.Value, depth)
		r.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		if anchor := r.anchors[from.Value.GetToken().Value]; anchor != nil {
			return r.copy(anchor, n.line, depth)
		}
		r.fail(n.line, "there is no anchor called %s above", from.Value.GetToken().Value)
	case *ast.TagNode:
		n = r.read(from.Value, depth+1)
		if n.kind > textKind {
			r.fail(n.line, "!!str takes neither a list nor a map")
		}
		n.kind = textKind
	case *ast.MappingKeyNode:
		return r.read(from.Value, depth+1)
	case *ast.SequenceNode:
		n.kind = listKind
		for _, value := range from.Values {
			n.children = append(n.children, r.read(value, depth+1))
		}
	case *ast.MappingNode:
		n.kind = mapKind
		n.children = r.members(from.Values, depth+1)
	case *ast.MappingValueNode:
		n.kind = mapKind
		n.children = r.members([]*ast.MappingValueNode{from}, depth+1)
	default:
		// A number keeps its digits, however many. What JSON would not take for one, such as 01234, is text.
		t := from.GetToken()
		n.text = t.Value
		if t.Indicator == token.QuotedScalarIndicator || !isNumber(n.text) {
			n.kind = textKind
		}
	}
	return n
}

func isNumber(text string) bool {
	return text != "" && strings.ContainsAny(text[:1], "-0123456789") && strings.TrimSpace(text) == text && json.Valid([]byte(text))
}

func (r *yamlReader) members(pairs []*ast.MappingValueNode, depth int) (members []*node) {
	var merged []*node
	seen := map[string]bool{}
	for _, pair := range pairs {
		key := r.read(pair.Key, depth)
		value := r.read(pair.Value, depth)
		switch {
		case pair.Key.IsMergeKey() && value.kind == listKind:
			merged = append(merged, value.children...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.kind > textKind:
			r.fail(key.line, "a key must be text; put quotes around a value that holds ${{ }}")
		case seen[key.text]:
			r.fail(key.line, "the key %s is written twice", key.text)
		default:
			seen[key.text] = true
			value.key = key.text
			value.line = key.line
			members = append(members, value)
		}
	}
	for _, source := range merged {
		if source.kind != mapKind {
			r.fail(source.line, "<< takes a map")
		}
		for _, member := range source.children {
			if !seen[member.key] {
				seen[member.key] = true
				members = append(members, member)
			}
		}
	}
	return members
}

// copy gives an alias nodes of its own, since what a template may name depends on where it stands.
func (r *yamlReader) copy(from *node, line, depth int) *node {
	const overhead = 16
	n := &node{kind: from.kind, line: line, key: from.key, text: from.text}
	r.copied += overhead + len(n.key) + len(n.text)
	if r.copied > maxFile {
		r.fail(line, "aliases add more than the limit of %d MiB", maxFile>>20)
	} else if depth > maxDepth {
		r.fail(line, "%s", tooDeep(line).Text)
	}
	for _, child := range from.children {
		if r.problem == nil {
			n.children = append(n.children, r.copy(child, line, depth+1))
		}
	}
	return n
}
