package rawjson

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind is the sort of value that a Node holds.
type Kind int

// The kinds of Node.
const (
	Scalar Kind = iota // null, a boolean or a number
	String
	List
	Map
)

// A Node is a value in a tree that keeps the order of keys and the digits of numbers. To edit only the top level of an
// object, use Object, which is cheaper.
//
// A nil Node is a missing value, and has no children. A tree from Parse is read as it is entered, so only one goroutine
// may use it. A tree that was built can be read by many.
type Node struct {
	Kind Kind
	Key  string // in the map that holds it
	Text string // a String's content, or a Scalar's JSON
	Line int    // in the file that it came from, if that is known

	source   gjson.Result
	unread   bool // the children are still only in source
	children []*Node
	byKey    map[string]*Node
}

// Parse returns the tree of raw. Each part is read once, when it is first entered.
func Parse(raw string) *Node { return parsed("", gjson.Parse(raw)) }

func parsed(key string, source gjson.Result) *Node {
	n := &Node{Key: key, source: source, unread: source.Type == gjson.JSON}
	switch {
	case source.IsObject():
		n.Kind = Map
	case source.IsArray():
		n.Kind = List
	case source.Type == gjson.String:
		n.Kind = String
		n.Text = source.Str
	default:
		n.Text = source.Raw
	}
	return n
}

// Source returns the JSON that n was parsed from. It is empty for a node that was built, or is missing.
func (n *Node) Source() gjson.Result {
	if n == nil {
		return gjson.Result{}
	}
	return n.source
}

// Children returns the members of a map or the items of a list.
func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	if n.unread {
		n.unread = false
		n.source.ForEach(func(key, value gjson.Result) bool {
			n.Add(parsed(key.Str, value))
			return true
		})
	}
	return n.children
}

// Add appends children to a map or a list, and returns it. A map's children must already have their keys.
func (n *Node) Add(children ...*Node) *Node {
	n.children = append(n.Children(), children...)
	if n.Kind != Map {
		return n
	}
	if n.byKey == nil {
		n.byKey = map[string]*Node{}
	}
	for _, child := range children {
		n.byKey[child.Key] = child
	}
	return n
}

// Get follows a path of keys and list indexes, and returns nil if nothing is there.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		n = n.child(key)
	}
	return n
}

func (n *Node) child(key string) *Node {
	children := n.Children()
	if len(children) == 0 {
		return nil
	}
	if n.Kind == Map {
		return n.byKey[key]
	}
	i, err := strconv.Atoi(key)
	if err != nil || i < 0 || i >= len(children) || strconv.Itoa(i) != key {
		return nil
	}
	return children[i]
}

// IsNull reports whether n is null or missing.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Scalar && n.Text == "null" }

// IsContainer reports whether n is a list or a map.
func (n *Node) IsContainer() bool { return n.Kind == List || n.Kind == Map }

// JSON returns n as compact JSON.
func (n *Node) JSON() json.RawMessage {
	raw, _ := n.Render(func(text *Node) (json.RawMessage, error) { return Encode(text.Text), nil })
	return raw
}

// Render is JSON, except that replace gives the JSON for each String.
func (n *Node) Render(replace func(*Node) (json.RawMessage, error)) (json.RawMessage, error) {
	return n.render(nil, replace)
}

func (n *Node) render(out []byte, replace func(*Node) (json.RawMessage, error)) (_ []byte, err error) {
	brackets := "[]"
	switch n.Kind {
	case Scalar:
		return append(out, n.Text...), nil
	case String:
		raw, err := replace(n)
		return append(out, raw...), err
	case Map:
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.Children() {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Map {
			out = append(out, Encode(child.Key)...)
			out = append(out, ':')
		}
		out, err = child.render(out, replace)
		if err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// Text returns a string's content, and any other value as its JSON.
func Text(v gjson.Result) string {
	if v.Type == gjson.String {
		return v.Str
	}
	return v.Raw
}

// TypeOf returns JSON Schema's name for the type of v. A number is an integer if it is written as one.
func TypeOf(v gjson.Result) string {
	switch {
	case v.Type == gjson.Null:
		return "null"
	case v.Type == gjson.String:
		return "string"
	case v.IsBool():
		return "boolean"
	case v.IsArray():
		return "array"
	case v.IsObject():
		return "object"
	case strings.ContainsAny(v.Raw, ".eE"):
		return "number"
	}
	return "integer"
}

// IsNumber reports whether text is a JSON number, with no space around it.
func IsNumber(text string) bool {
	return gjson.Parse(text).Type == gjson.Number && strings.TrimSpace(text) == text && json.Valid([]byte(text))
}

// OneOrMore returns the items of a list, or any other value as a list of one. Null has none.
func (n *Node) OneOrMore() []*Node {
	if n.IsNull() {
		return nil
	}
	if n.Kind == List {
		return n.Children()
	}
	return []*Node{n}
}
