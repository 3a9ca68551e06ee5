package agent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/config"
)

// serveLocal serves a model that never ends a reply of one token, and answers any other with "hi".
func serveLocal(t *testing.T, isOllama bool) (url string, requests chan gjson.Result) {
	requests = make(chan gjson.Result, 2)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			if isOllama {
				fmt.Fprint(w, `{"models":[{"name":"m","context_length":16384}]}`)
			}
			return
		}
		body, _ := io.ReadAll(r.Body)
		requests <- gjson.ParseBytes(body)
		if gjson.GetBytes(body, "max_tokens").Int() == 1 {
			<-r.Context().Done()
			return
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(endpoint.Close)
	return endpoint.URL + "/v1", requests
}

func TestALocalModelReadsItsToolsWhileTheUserTypes(t *testing.T) {
	url, requests := serveLocal(t, true)
	host, _ := startDesks(t, Options{}, "desk")
	model := config.Model{BaseURL: url, Name: "m", MaxTokens: 500, ConstrainedCalls: new(true)}
	u := newUser(t, host, config.Resolved{Model: model}, "user", "")
	stop := u.Preload(t.Context())
	early := <-requests
	stop()
	u.say("hello", "hi")
	first := <-requests
	if system := first.Get("messages.0").Raw; early.Get("messages.0").Raw != system {
		t.Errorf("the model read %s, and was then sent %s", early.Get("messages.0"), system)
	}
	if first.Get("messages.#").Int() != 2 || first.Get("max_tokens").Int() != 500 {
		t.Errorf("the first request has changed: %s", first)
	}
}

func TestOtherModelsGetNoRequestBeforeTheQuestion(t *testing.T) {
	for _, c := range []struct{ isOllama, constrained bool }{{true, false}, {false, true}} {
		url, _ := serveLocal(t, c.isOllama)
		host, _ := startDesks(t, Options{}, "desk")
		model := config.Model{BaseURL: url, Name: "m", ConstrainedCalls: &c.constrained}
		u := newUser(t, host, config.Resolved{Model: model}, "user", "")
		if u.Model.client.GainsByPreload(t.Context()) {
			t.Errorf("%+v would be preloaded", c)
		}
	}
}
