package agent

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/agenttest"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/config"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// serveParrot is a model that makes the call that the user writes as "TOOL {…}", and answers with what it was last told.
// Each reply costs one token.
func serveParrot(t *testing.T) config.Resolved {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data":[{"id":"parrot"},{"id":"raven"}]}`)
			return
		}
		request, _ := io.ReadAll(r.Body)
		last := gjson.GetBytes(request, "messages.@reverse.0")
		delta := fmt.Sprintf(`{"content":%s}`, last.Get("content").Raw)
		if name, args, _ := strings.Cut(last.Get("content").Str, " "); last.Get("role").Str == "user" && rawjson.IsObject(args) {
			delta = fmt.Sprintf(`{"tool_calls":[{"index":0,"function":{"name":%q,"arguments":%s}}]}`, name, rawjson.Encode(args))
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}],\"usage\":{\"completion_tokens\":1}}\n\ndata: [DONE]\n\n", delta)
	}))
	t.Cleanup(endpoint.Close)
	settings, err := config.Resolve(config.Model{BaseURL: endpoint.URL, Name: "parrot"}, "", &config.Folder{}, &config.File{})
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func startDesks(t *testing.T, options Options, names ...string) (*Host, *agenttest.Witness) {
	env, _, seen := guardedEnv(t, `{"profiles": {"cold": {"temperature": 0}}}`)
	for _, name := range names {
		options.Servers.MCP = append(options.Servers.MCP, agenttest.ServeDesk(t, name))
	}
	options.Servers.Sampling, options.Guard.AllowSampling = true, []string{"*"}
	options.Model.MaxSteps, options.Model.ResultBudget = 5, 1000
	host, err := StartHost(t.Context(), env, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(host.Close)
	return host, seen
}

// A user has a conversation, and answers every question with their name or with a fixed choice.
type user struct {
	*Conversation
	t         *testing.T
	events    agenttest.Witness
	questions agenttest.Witness
	answer    atomic.Value
}

func newUser(t *testing.T, host *Host, model config.Resolved, name, approval string) *user {
	u := &user{t: t}
	show := trace.JSON(&u.events)
	var err error
	u.Conversation, err = host.NewConversation(ConversationOptions{
		Model: model,
		Caller: tools.Caller{
			Events: func(e trace.Event) {
				if show(e); e.Type == trace.Result {
					u.answer.Store(e.Text)
				}
			},
			Ask: func(_ context.Context, q ask.Question) (string, error) {
				fmt.Fprintln(&u.questions, q.Prompt, q.Text)
				if q.Prompt == "Run it?" {
					return approval, nil
				} else if q.Choices != nil {
					return q.Choices[0].Key, nil
				}
				return name, nil
			},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(u.Close)
	return u
}

// say runs a turn, checks its answer, and returns it.
func (u *user) say(text, want string) string {
	u.t.Helper()
	err := u.Send(u.t.Context(), Input{Text: text, Typed: text})
	answer, _ := u.answer.Load().(string)
	if err != nil || !strings.Contains(answer, want) {
		u.t.Errorf("%s: got %q and %v, want %q", text, answer, err, want)
	}
	return answer
}

func unsaved(t *testing.T, host *Host) *Conversation {
	c, err := host.NewConversation(ConversationOptions{Chat: ChatOptions{NoSave: true}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}
