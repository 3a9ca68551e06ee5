package agent

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/agenttest"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/config"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A billedChat has more tools than its budget takes, and keeps what its model is sent.
type billedChat struct {
	*Conversation
	t      *testing.T
	host   *Host
	model  config.Resolved
	events agenttest.Witness

	mu      sync.Mutex
	prompts []string // in the order in which a provider reads them
	reply   string   // the next delta, if it is not an answer
}

func topicTool(n int, about string) *tools.Tool {
	name := fmt.Sprintf("tool_%d", n)
	return &tools.Tool{
		Name: name, OwnName: name, Description: fmt.Sprintf("%s topic%dx group%dx. %s", about, n, n/5, strings.Repeat("-", 200)),
		Schema: []byte(`{"type":"object","properties":{"size":{"type":"integer"}}}`), Hints: tools.Hints{ReadOnly: true},
		Run: func(_ context.Context, call tools.Call) tools.Result {
			return tools.Result{Text: "ran " + name + strings.Repeat("\nrow", int(gjson.GetBytes(call.Args, "size").Int()))}
		},
	}
}

func newBilledChat(t *testing.T, constrained bool) *billedChat {
	b := &billedChat{t: t}
	endpoint := httptest.NewServer(b)
	t.Cleanup(endpoint.Close)
	var options Options
	options.Model = ModelOptions{MaxSteps: 5, ToolBudget: 1500, ResultBudget: 1000}
	env, _, _ := guardedEnv(t, "{}")
	var err error
	flags := config.Model{BaseURL: endpoint.URL, Name: "m", ConstrainedCalls: &constrained}
	if b.model, err = config.Resolve(flags, "", &config.Folder{}, &config.File{}); err != nil {
		t.Fatal(err)
	}
	if b.host, err = StartHost(t.Context(), env, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.host.Close)
	var list []*tools.Tool
	for n := range 60 {
		list = append(list, topicTool(n, "Handles"))
	}
	b.serve(list)
	b.open(ChatOptions{})
	t.Cleanup(func() { b.Close() })
	return b
}

func (b *billedChat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.prompts = append(b.prompts, gjson.GetBytes(body, "tools").Raw+strings.TrimSuffix(gjson.GetBytes(body, "messages").Raw, "]"))
	delta := `{"content":"done"}`
	name, args, isCall := strings.Cut(b.reply, " ")
	b.reply = ""
	if gjson.GetBytes(body, "response_format").Exists() {
		if !isCall {
			name, args = "answer", `{"text":"done"}`
		}
		delta = fmt.Sprintf(`{"content":%s}`, rawjson.Encode(fmt.Sprintf(`{"tool":%q,"arguments":%s}`, name, args)))
	} else if isCall {
		delta = fmt.Sprintf(`{"tool_calls":[{"index":0,"function":{"name":%q,"arguments":%s}}]}`, name, rawjson.Encode(args))
	}
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", delta)
}

func (b *billedChat) serve(list []*tools.Tool) {
	b.host.Catalogue.local = list
	b.host.Catalogue.invalidate()
}

func (b *billedChat) open(options ChatOptions) {
	var err error
	b.Conversation, err = b.host.NewConversation(ConversationOptions{
		Model: b.model, Chat: options, Caller: tools.Caller{Events: trace.JSON(&b.events)},
	})
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *billedChat) resume() {
	id := b.chat.ID()
	b.Close()
	b.open(ChatOptions{Resume: id})
}

// turn has the model make call, if there is one, and returns the last prompt.
func (b *billedChat) turn(input Input, call string) string {
	b.t.Helper()
	b.mu.Lock()
	b.reply = call
	b.mu.Unlock()
	if err := b.Send(b.t.Context(), input); err != nil {
		b.t.Fatal(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.prompts[len(b.prompts)-1]
}

var longMessage = Input{Text: "topic0x " + strings.Repeat(".", 3000)}

func TestEachRequestExtendsTheLast(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			constrained := seed%2 == 1
			b := newBilledChat(t, constrained)
			b.turn(longMessage, "")
			for step := range 40 {
				n := random.IntN(60)
				input := Input{Text: fmt.Sprintf("group%dx", random.IntN(12))}
				call := ""
				from := len(b.prompts)
				switch random.IntN(9) {
				case 0:
					call = fmt.Sprintf(`find_tools {"query":"topic%dx"}`, n)
				case 1:
					call = fmt.Sprintf(`tool_%d {"size":%d}`, n, random.IntN(900))
				case 2:
					if !constrained {
						call = fmt.Sprintf(`call_tool {"name":"tool_%d","arguments":{"size":500}}`, n)
					}
				case 3:
					input.Text = fmt.Sprintf("use tool_%d", n)
				case 4:
					b.serve(append([]*tools.Tool{topicTool(100+step, "Late")}, b.host.Catalogue.local...))
					input.Text = fmt.Sprintf("topic%dx", 100+step)
				case 5:
					b.resume()
				case 6:
					input.attachments = append(input.attachments, loop.Instruct(tools.Standing{Name: "skill", Text: strings.Repeat("Be brief. ", 30)}))
				case 7:
					if err := b.Compact(t.Context(), ""); err != nil {
						t.Fatal(err)
					}
					b.turn(longMessage, "")
					from = len(b.prompts)
				}
				b.turn(input, call)
				for i := from; i < len(b.prompts); i++ {
					if !strings.HasPrefix(b.prompts[i], b.prompts[i-1]) {
						t.Fatalf("step %d (%q, %q):\n%s\nwas followed by\n%s", step, input.Text, call, b.prompts[i-1], b.prompts[i])
					}
				}
			}
		})
	}
}

func TestAShortChatIsResumedWithItsList(t *testing.T) {
	b := newBilledChat(t, false)
	before := b.turn(Input{Text: "group3x"}, "")
	b.resume()
	if after := b.turn(Input{Text: "thanks"}, ""); !strings.HasPrefix(after, before) {
		t.Errorf("%s\nwas followed by\n%s", before, after)
	}
}

func TestADescribedToolRunsUnderItsOwnName(t *testing.T) {
	b := newBilledChat(t, false)
	b.turn(longMessage, "")
	b.turn(Input{Text: "topic41x"}, "")
	prompt := b.turn(Input{Text: "topic41x"}, `call_tool {"name":"tool_41","arguments":"{\"size\":1}"}`)
	if strings.Count(prompt, "Handles topic41x") != 1 || !strings.Contains(prompt, `ran tool_41\nrow`) {
		t.Errorf("sent %s", prompt)
	}
	messages := b.chat.Messages()
	if call := messages[len(messages)-3].Calls[0]; call.Name != "tool_41" || strings.Contains(b.events.String(), "call_tool") {
		t.Errorf("saved %+v, and showed %s", call, b.events.String())
	}
	for args, want := range map[string]string{
		`{"name":"tool_41","size":1}`:       "go in",
		`{"name":"tool_41","arguments":[]}`: "must be a JSON object",
		`{"name":"call_tool"}`:              "directly",
	} {
		if prompt := b.turn(Input{Text: "again"}, "call_tool "+args); !strings.Contains(prompt, want) {
			t.Errorf("%s: sent %s", args, prompt)
		}
	}
}

func TestAChangedOrWithdrawnToolIsNoLongerShown(t *testing.T) {
	for _, n := range []int{0, 41} { // one is listed, and the other described
		b := newBilledChat(t, false)
		b.turn(longMessage, "")
		topic := fmt.Sprintf("topic%dx", n)
		b.turn(Input{Text: topic}, "")
		list := slices.Clone(b.host.Catalogue.local)
		list[n] = topicTool(n, "Revised")
		b.serve(list)
		if prompt := b.turn(Input{Text: topic}, ""); strings.Contains(prompt, "Handles "+topic) || !strings.Contains(prompt, "Revised") {
			t.Errorf("after a change, sent %s", prompt)
		}
		b.serve(slices.Delete(slices.Clone(list), n, n+1))
		prompt := b.turn(Input{Text: topic}, fmt.Sprintf(`call_tool {"name":"tool_%d"}`, n))
		if strings.Contains(prompt, "Revised") || !strings.Contains(prompt, "there is no tool called") {
			t.Errorf("after a withdrawal, sent %s", prompt)
		}
	}
}

func TestAMadeUpToolIsNotOffered(t *testing.T) {
	for _, input := range []Input{{Text: "hello"}, longMessage} {
		b := newBilledChat(t, false)
		prompt := b.turn(input, "made_up {}")
		if !strings.Contains(prompt, "no tool called made_up") || strings.Count(prompt, "made_up") != 2 {
			t.Errorf("sent %s", prompt)
		}
	}
}

func TestOnlyFactsAndServersAreToldAsNews(t *testing.T) {
	const had = "Help.\nToday: Monday\nGit tree at the start: clean\nUse tabs."
	for _, c := range []struct{ now, want string }{
		{strings.Replace(had, "Monday", "Tuesday", 1), "Today: Tuesday"},
		{had + serverHeading + "s says", "The server s says"},
		{strings.Replace(had, "tabs", "spaces", 1), ""},
		{had + " And spaces.", ""},
	} {
		if news, possible := systemNews(had, c.now); news != c.want || possible != (c.want != "") {
			t.Errorf("%q: got %q, %v", c.now, news, possible)
		}
	}
}
