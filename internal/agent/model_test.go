package agent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/config"
)

func TestAWrittenCallRunsAToolThatIsNotLoaded(t *testing.T) {
	host, _ := startDesks(t, Options{Model: ModelOptions{ToolBudget: 1}}, "desk")
	parrot := serveParrot(t)
	parrot.Model.TextCalls = new(true)
	u := newUser(t, host, parrot, "ann", "y")
	const unknown = `{"name":"nothing","arguments":{}}`
	u.say(unknown, unknown)
	u.say(`{"name":"contact","arguments":{"who":"ann"}}`, "@example.com")
	if got := u.events.String(); !strings.Contains(got, `"tool_result"`) {
		t.Errorf("no call ran: %s", got)
	}
}

func TestConstrainedCallsMayPoll(t *testing.T) {
	// This model polls for as long as the schema lets it, and gives up at the twentieth request.
	for maxRepeats, want := range map[int]string{0: "polled 19 times", 3: "polled 11 times"} {
		var polls atomic.Int32
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, _ := io.ReadAll(r.Body)
			choices := gjson.GetBytes(request, "response_format.json_schema.schema.anyOf.#.properties.tool.const")
			reply := fmt.Sprintf(`{"tool":"answer","arguments":{"text":"polled %d times"}}`, polls.Load())
			if strings.Contains(choices.Raw, "contact") && polls.Add(1) < 20 {
				reply = `{"tool":"contact","arguments":{}}`
			}
			const event = `data: {"choices":[{"delta":{"content":%q},"finish_reason":"stop"}]}`
			fmt.Fprintf(w, event+"\n\ndata: [DONE]\n\n", reply)
		}))
		t.Cleanup(endpoint.Close)
		host, _ := startDesks(t, Options{Model: ModelOptions{MaxRepeats: maxRepeats}}, "desk")
		host.options.Model.MaxSteps = 30
		poller := config.Model{BaseURL: endpoint.URL, Name: "poller", ConstrainedCalls: new(true)}
		newUser(t, host, config.Resolved{Model: poller}, "ann", "y").say("wait for it", want)
	}
}
