// Package recorder writes the tool calls of a chat as a flow.
package recorder

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/front/flow"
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
	Servers    rawjson.Object // the flow's mcpServers
	Day        time.Time      // when the chat began
	Warn, Note func(string)   // nil for nobody
}

// A recorder writes the flow of one chat.
type recorder struct {
	options  Options
	entries  []Entry
	secrets  []*variable
	fromUser []*variable // what the user said and a call then took as a whole argument
	inputs   []*variable // those in use, in order
	sources  []source    // what the results so far hold
	known    map[string][]int
	names    map[string]int  // for each name taken, the last number put after it
	now      int             // the entry being written
	used     map[string]bool // the steps that it names

	frozen []string // its arguments in which the model's prose surrounds a result's value
	fixed  []string // its arguments that are the same in every run

	secretsByValue, fromUserByValue        map[string][]*variable
	secretValues, userValues, sourceValues dictionary  // the ids are places in secrets, fromUser and sources
	userTexts, sourceTexts                 concordance // the ids are places in entries and sources
	sourceSearches                         map[sourceQuery]search
	proseSearches                          map[proseQuery]search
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
	r := &recorder{
		options:         options,
		entries:         entries,
		known:           map[string][]int{},
		names:           map[string]int{},
		secretsByValue:  map[string][]*variable{},
		fromUserByValue: map[string][]*variable{},
		userTexts:       concordance{},
		sourceTexts:     concordance{},
		sourceSearches:  map[sourceQuery]search{},
		proseSearches:   map[proseQuery]search{},
	}
	r.findSecrets()
	steps := listNode("steps")
	last := ""
	for i, entry := range entries {
		r.now = i
		r.userTexts.add(entry.Words, i)
		if entry.Tool != "" {
			r.findUserValues("", gjson.ParseBytes(entry.Args))
		}
	}
	for i, entry := range entries {
		if entry.Tool == "" {
			continue
		}
		r.now = i
		r.used = map[string]bool{}
		r.frozen = nil
		r.fixed = nil
		_, own, _ := strings.Cut(entry.Tool, "__")
		id := r.newName("steps.", cmp.Or(own, entry.Tool))
		step := mapNode("").Add(textNode("id", id), textNode("tool", entry.Tool))
		// Never one reference for all: a result that later has more fields would send them along.
		args := r.object("args", gjson.ParseBytes(entry.Args))
		step.Add(r.frozenNote(id)...)
		r.fixedNote(id)
		// A chat does not record which tools write, so every call waits for the one before it.
		if last != "" && !r.used[last] {
			step.Add(listNode("needs").Add(textNode("", last)))
		}
		if args.Kind != rawjson.Map || len(args.Children()) > 0 {
			step.Add(args)
		}
		if !entry.Lost {
			if r.options.Expect {
				step.Add(r.expectations(entry)...)
			}
			r.addResult(id, entry)
		}
		steps.Add(step)
		last = id
	}
	if last == "" {
		return "", fault.WithHint(errors.New("the chat has no successful tool call to make a flow of"),
			"`agentchat chats list` shows the other chats")
	}
	outputs := mapNode("outputs").Add(textNode("result", flow.Embed("steps."+last)))
	servers := mapNode("mcpServers").Add(rawjson.Parse(options.Servers.String()).Children()...)
	sections := []*rawjson.Node{servers, r.declarations(), steps, outputs}
	var out strings.Builder
	for _, section := range sections {
		if len(section.Children()) > 0 {
			out.WriteString("\n" + yamlMember(section, ""))
		}
	}
	if len(options.Servers) > 0 {
		return "# Run it with `agentchat flow run FILE`.\n" + out.String(), nil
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
	words := strings.FieldsFunc(wanted, func(c rune) bool { return !isLetterOrDigit(c) })
	base := strings.Join(words, "_")
	if !identifierPattern().MatchString(base) {
		base = strings.TrimSuffix("value_"+base, "_")
	}
	name := base
	for r.names[kind+name] > 0 {
		r.names[kind+base]++
		name = base + "_" + strconv.Itoa(r.names[kind+base])
	}
	r.names[kind+name] = 1
	return name
}

func isLetterOrDigit(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// use makes an input of v, and returns the expression for it.
func (r *recorder) use(v *variable) string {
	if v.name == "" {
		v.name = r.newName("inputs.", v.key)
		r.inputs = append(r.inputs, v)
	}
	return "inputs." + v.name
}

// eachScalar calls visit for every scalar under v, with the nearest key above it.
func eachScalar(key string, v gjson.Result, visit func(key string, v gjson.Result)) {
	if v.Type != gjson.JSON {
		visit(key, v)
		return
	}
	v.ForEach(func(name, child gjson.Result) bool {
		eachScalar(cmp.Or(name.Str, key), child, visit)
		return true
	})
}

// findUserValues goes through all calls first, so that a value is an input even inside an earlier call's text.
func (r *recorder) findUserValues(key string, args gjson.Result) {
	eachScalar(key, args, func(key string, v gjson.Result) {
		if v.Type == gjson.Number || v.Type == gjson.String {
			r.userValue(key, v)
		}
	})
}

// userValue returns the variable for v, if the user has said it by now.
func (r *recorder) userValue(key string, v gjson.Result) *variable {
	text := rawjson.Text(v)
	typ := rawjson.TypeOf(v)
	for _, s := range r.fromUserByValue[text] {
		if s.typ == typ && s.since < r.now && (s.key == key || len(text) >= shortest) {
			return s
		}
	}
	if !strings.ContainsFunc(text, isLetterOrDigit) || r.isSecret(text) {
		return nil
	}
	since := r.firstSaid(text)
	if since < 0 {
		return nil
	}
	found := &variable{value: text, key: key, fallback: json.RawMessage(v.Raw), typ: typ, since: since}
	r.userValues.add(text, len(r.fromUser))
	r.fromUser = append(r.fromUser, found)
	r.fromUserByValue[text] = append(r.fromUserByValue[text], found)
	return found
}

// firstSaid returns the first entry before now in which the user says text, or -1.
func (r *recorder) firstSaid(text string) int {
	for _, i := range r.userTexts.mayHold(text) {
		if i < r.now && indexWord(r.entries[i].Words, text, 0) >= 0 {
			return i
		}
	}
	return -1
}

// argument returns v with references in place of what came from results and from the user.
func (r *recorder) argument(key string, v gjson.Result) *rawjson.Node {
	n := &rawjson.Node{Key: key, Text: v.Raw}
	from := r.origin(key, v)
	switch {
	case from != "":
		return textNode(key, flow.Embed(from))
	case v.Type == gjson.String:
		n.Kind = rawjson.String
		n.Text = ""
		pieces := r.bindDate(r.pieces(key, v.Str))
		r.noteFixed(key, pieces...)
		alone := len(pieces) == 2 && pieces[0].text == "" && pieces[1].text == ""
		if alone && !pieces[0].isText && !r.isSecret(v.Str) { // it would keep its own type
			pieces[0].from = "string(" + pieces[0].from + ")"
		}
		if mixesProse(pieces) {
			r.frozen = append(r.frozen, key)
		}
		for _, piece := range pieces {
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
	default:
		r.fixed = append(r.fixed, key+" "+v.Raw)
	}
	return n
}

// object is argument for each member of v.
func (r *recorder) object(key string, v gjson.Result) *rawjson.Node {
	members := rawjson.Members(v)
	if slices.ContainsFunc(members, func(m rawjson.Member) bool { return r.isSecret(m.Key) }) {
		// A key cannot hold a template, so the whole object becomes an input.
		return textNode(key, flow.Embed(r.use(&variable{key: key, typ: "object"})))
	}
	var children []*rawjson.Node
	for _, member := range members {
		children = slices.DeleteFunc(children, func(earlier *rawjson.Node) bool { return earlier.Key == member.Key })
		children = append(children, r.argument(member.Key, gjson.Parse(member.Raw)))
	}
	return mapNode(key).Add(children...)
}
