// Package recorder writes the tool calls of a chat as a flow.
package recorder

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/flow"
	"agentchat/internal/rawjson"
	"agentchat/internal/tools"
)

// An Entry of a chat is what the user said or, if it has a Tool, a call that succeeded.
type Entry struct {
	Words  string
	Tool   string
	Args   json.RawMessage
	Result tools.Result
	Lost   bool // Result is not all that the tool gave
}

// Options say how a chat becomes a flow.
type Options struct {
	Expect     bool
	HoldsToken func(string) bool
}

// A recorder writes the flow of one chat.
type recorder struct {
	options Options
	entries []Entry
	secrets []*variable
	spoken  []*variable // what the user said and a call then took as a whole argument
	inputs  []*variable // those in use, in order
	sources []source    // what the results so far hold
	known   map[string][]int
	names   map[string]bool
	now     int             // the entry being written
	used    map[string]bool // the steps that it names
}

// A variable is a value that may become an input.
type variable struct {
	value, key, name string
	fallback         json.RawMessage // nil for a secret
	typ              string
	since            int
}

// Record returns, as YAML, a flow that makes the calls of a chat.
func Record(entries []Entry, options Options) (string, error) {
	r := &recorder{options: options, entries: entries, known: map[string][]int{}, names: map[string]bool{}}
	r.findSecrets()
	steps := listNode("steps")
	last := ""
	for i, m := range entries {
		r.now = i
		if m.Tool != "" {
			r.findSpoken("", gjson.ParseBytes(m.Args))
		}
	}
	for i, m := range entries {
		if m.Tool == "" {
			continue
		}
		r.now = i
		r.used = map[string]bool{}
		_, own, _ := strings.Cut(m.Tool, "__")
		id := r.newName("steps.", cmp.Or(own, m.Tool))
		step := mapNode("").Add(textNode("id", id), textNode("tool", m.Tool))
		// Never one reference for all: a result that later has more fields would send them along.
		args := r.object("args", gjson.ParseBytes(m.Args))
		// A chat does not record which tools write, so every call waits for the one before it.
		if last != "" && !r.used[last] {
			step.Add(listNode("needs").Add(textNode("", last)))
		}
		if args.Kind != rawjson.Map || len(args.Children()) > 0 {
			step.Add(args)
		}
		if !m.Lost {
			if r.options.Expect {
				step.Add(r.expectations(m)...)
			}
			r.learn(id, m)
		}
		steps.Add(step)
		last = id
	}
	if last == "" {
		return "", fault.WithHint(errors.New("the chat has no successful tool call to make a flow of"), "`agentchat chats list` shows the other chats")
	}
	outputs := mapNode("outputs").Add(textNode("result", flow.Embed("steps."+last)))
	sections := []*rawjson.Node{r.declarations(), steps, outputs}
	var out strings.Builder
	for _, section := range sections {
		if len(section.Children()) > 0 {
			out.WriteString("\n" + yamlMember(section, ""))
		}
	}
	return "# Run it with `agentchat flow run FILE` and the servers of the chat.\n" + out.String(), nil
}

func textNode(key, text string) *rawjson.Node {
	return &rawjson.Node{Kind: rawjson.String, Key: key, Text: text}
}

func listNode(key string) *rawjson.Node { return &rawjson.Node{Kind: rawjson.List, Key: key} }

func mapNode(key string) *rawjson.Node { return &rawjson.Node{Kind: rawjson.Map, Key: key} }

func (r *recorder) declarations() *rawjson.Node {
	inputs := mapNode("inputs")
	for _, v := range r.inputs {
		input := mapNode(v.name)
		if v.typ != "string" {
			input.Add(textNode("type", v.typ))
		}
		switch {
		case v.fallback == nil:
			input.Add(&rawjson.Node{Key: "secret", Text: "true"})
		case v.typ == "string":
			input.Add(textNode("default", v.value))
		default:
			input.Add(&rawjson.Node{Key: "default", Text: string(v.fallback)})
		}
		inputs.Add(input)
	}
	return inputs
}

// newName returns a name like wanted that can follow a dot, and that nothing else of its kind has.
func (r *recorder) newName(kind, wanted string) string {
	base := strings.Join(strings.FieldsFunc(wanted, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }), "_")
	if !identifierPattern().MatchString(base) {
		base = strings.TrimSuffix("value_"+base, "_")
	}
	name := base
	for n := 2; r.names[kind+name]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	r.names[kind+name] = true
	return name
}

// use makes an input of v, and returns the expression for it.
func (r *recorder) use(v *variable) string {
	if v.name == "" {
		v.name, r.inputs = r.newName("inputs.", v.key), append(r.inputs, v)
	}
	return "inputs." + v.name
}

// each calls visit for every scalar under v, with the nearest key above it.
func each(key string, v gjson.Result, visit func(key string, v gjson.Result)) {
	if v.Type != gjson.JSON {
		visit(key, v)
		return
	}
	v.ForEach(func(name, child gjson.Result) bool {
		each(cmp.Or(name.Str, key), child, visit)
		return true
	})
}

// findSpoken goes through all calls first, so that a value is an input even inside an earlier call's text.
func (r *recorder) findSpoken(key string, args gjson.Result) {
	each(key, args, func(key string, v gjson.Result) {
		if v.Type == gjson.Number || v.Type == gjson.String {
			r.said(key, v)
		}
	})
}

// said returns the variable for v, if the user has said it by now.
func (r *recorder) said(key string, v gjson.Result) *variable {
	text := rawjson.Text(v)
	typ := rawjson.TypeOf(v)
	if i := slices.IndexFunc(r.spoken, func(s *variable) bool {
		return s.value == text && s.typ == typ && s.since < r.now && (s.key == key || len(text) >= shortest)
	}); i >= 0 {
		return r.spoken[i]
	}
	if !strings.ContainsFunc(text, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }) || r.isSecret(text) {
		return nil
	}
	since := slices.IndexFunc(r.entries[:r.now], func(m Entry) bool { return indexWord(m.Words, text, 0) >= 0 })
	if since < 0 {
		return nil
	}
	r.spoken = append(r.spoken, &variable{value: text, key: key, fallback: json.RawMessage(v.Raw), typ: typ, since: since})
	return r.spoken[len(r.spoken)-1]
}

// argument returns v with references in place of what came from results and from the user.
func (r *recorder) argument(key string, v gjson.Result) *rawjson.Node {
	n := &rawjson.Node{Key: key, Text: v.Raw}
	switch from := r.origin(key, v); {
	case from != "":
		return textNode(key, flow.Embed(from))
	case v.Type == gjson.String:
		n.Kind = rawjson.String
		n.Text = ""
		pieces := r.pieces(key, v.Str)
		for _, piece := range pieces {
			if len(pieces) == 2 && pieces[0].text+pieces[1].text == "" && piece.from != "" && !piece.isText && !r.isSecret(v.Str) { // alone, it would keep its own type
				piece.from = "string(" + piece.from + ")"
			}
			n.Text += flow.Escape(piece.text)
			if piece.from != "" {
				n.Text += flow.Embed(piece.from)
			}
		}
	case v.IsArray():
		n.Kind = rawjson.List
		for _, item := range v.Array() {
			n.Add(r.argument(key, item))
		}
	case v.IsObject():
		return r.object(key, v)
	}
	return n
}

// object is argument for each member of v.
func (r *recorder) object(key string, v gjson.Result) *rawjson.Node {
	members := rawjson.Members(v)
	if slices.ContainsFunc(members, func(m rawjson.Member) bool { return r.isSecret(m.Key) }) {
		return textNode(key, flow.Embed(r.use(&variable{key: key, typ: "object"}))) // a key cannot hold a template
	}
	var children []*rawjson.Node
	for _, member := range members {
		children = slices.DeleteFunc(children, func(earlier *rawjson.Node) bool { return earlier.Key == member.Key })
		children = append(children, r.argument(member.Key, gjson.Parse(member.Raw)))
	}
	return mapNode(key).Add(children...)
}

// expectations returns the expect of a call: its result's first values must come again.
// What differs from run to run, or is secret, must only be there.
func (r *recorder) expectations(m Entry) []*rawjson.Node {
	const most, longest = 12, 200
	var found []source
	walk("result", "", gjson.ParseBytes(flow.DataOf(m.Result)), func(s source) bool {
		if !r.isSecret(s.path) && (s.value.Type != gjson.JSON || s.value.IsArray() || s.value.Raw == "{}") {
			found = append(found, s)
		}
		return len(found) < most
	})
	expect := listNode("expect")
	for _, s := range found {
		text := rawjson.Text(s.value)
		check := s.path + " == " + s.value.Raw
		switch first, _, _ := strings.Cut(strings.TrimSpace(text), "\n"); {
		case s.value.Type == gjson.JSON:
			check = "len(" + s.path + ") == " + strconv.Itoa(int(s.value.Get("#").Int()))
		case s.value.Type == gjson.Null:
			check = s.path + " == nil"
		case r.isSecret(text) || isSecretKey(s.key) || timePattern().MatchString(text) || len(first) > longest,
			len(found) > 1 && lastWord(s.key) == "id" && !strings.Contains(string(m.Args), text):
			check = s.path + " != nil"
		case len(text) > longest:
			check = s.path + " contains " + r.concatenation(s.key, first)
		case s.value.Type == gjson.String:
			check = s.path + " == " + r.concatenation(s.key, text)
		case s.value.Type == gjson.Number:
			if _, err := strconv.Atoi(text); err != nil && rawjson.TypeOf(s.value) == "integer" { // too large for a literal
				check = s.path + ` == fromJSON("` + text + `")`
			}
		}
		expect.Add(textNode("", check))
	}
	if len(found) == 0 {
		return nil
	}
	return []*rawjson.Node{expect}
}

// concatenation returns an expression for text that follows the inputs and the earlier results in it.
func (r *recorder) concatenation(key, text string) string {
	var terms []string
	for _, piece := range r.pieces(key, text) {
		if piece.text != "" {
			terms = append(terms, strconv.Quote(piece.text))
		}
		if piece.from != "" && piece.isText {
			terms = append(terms, piece.from)
		} else if piece.from != "" {
			terms = append(terms, "string("+piece.from+")")
		}
	}
	return cmp.Or(strings.Join(terms, " + "), `""`)
}
