package agent

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"agentchat/internal/config"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

func TestHalfAReplyIsNoAnswerSummaryOrSample(t *testing.T) {
	host, _ := startDesks(t, Options{})
	host.options.Guard.AllowSampling = []string{"*"}
	for _, reason := range []string{"length", "abort"} {
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"The"},"finish_reason":%q}]}`+"\n\n", reason)
		}))
		t.Cleanup(endpoint.Close)
		model := config.Resolved{Model: config.Model{BaseURL: endpoint.URL, Name: "brief"}}
		u := newUser(t, host, model, "ann", "y")
		if err := u.Send(t.Context(), Input{Text: "go"}); !errors.Is(err, loop.ErrIncomplete) {
			t.Errorf("%s: the turn gave %v", reason, err)
		}
		if err := u.Compact(t.Context(), ""); !errors.Is(err, loop.ErrIncomplete) || u.chat.OnlySummary() {
			t.Errorf("%s: the summary gave %v", reason, err)
		}
		text, _, err := u.Model.Sample(t.Context(), &tools.Server{Name: "desk"}, tools.Sampling{System: "go"})
		if isTold := text == "The" && errors.Is(err, tools.ErrMaxTokens); err == nil || isTold != (reason == "length") {
			t.Errorf("%s: sampling gave %q and %v", reason, text, err)
		}
	}
}
