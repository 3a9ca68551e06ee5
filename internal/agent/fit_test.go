package agent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentchat/internal/config"
)

func TestTheWindowIsAskedOnlyOfServersThatTellIt(t *testing.T) {
	answers := map[string]string{
		"/api/ps":        `{"models":[{"name":"other","context_length":9},{"name":"m:latest","context_length":4096}]}`,
		"/props":         `{"default_generation_settings":{"n_ctx":2048}}`,
		"/api/v0/models": `{"data":[{"id":"m","max_context_length":99999,"loaded_context_length":8192}]}`,
	}
	for name, c := range map[string]struct {
		provider, server, fingerprint string
		given, want                   int
	}{
		"ollama":                 {provider: "ollama", want: 4096},
		"llama.cpp":              {provider: "llamacpp", want: 2048},
		"LM Studio":              {provider: "lmstudio", want: 8192},
		"ollama by its reply":    {fingerprint: "fp_ollama", want: 4096},
		"llama.cpp by its reply": {server: "llama.cpp", want: 2048},
		"given":                  {provider: "ollama", given: 5000, want: 5000},
		"unknown":                {},
	} {
		t.Run(name, func(t *testing.T) {
			var loaded, asked atomic.Bool
			endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					asked.Store(true)
					if loaded.Load() {
						fmt.Fprint(w, answers[r.URL.Path])
					}
					return
				}
				loaded.Store(true)
				w.Header().Set("Server", c.server)
				const chunk = `{"system_fingerprint":%q,"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`
				fmt.Fprintf(w, "data: "+chunk+"\n\ndata: [DONE]\n\n", c.fingerprint)
			}))
			defer endpoint.Close()
			host, _ := startDesks(t, Options{})
			model := config.Model{Provider: c.provider, BaseURL: endpoint.URL + "/v1", Name: "m", ContextWindow: c.given}
			u := newUser(t, host, config.Resolved{Model: model}, "user", "")
			u.say("hello", "hi")
			for u.Model.told.pending != nil {
				u.Model.told.waited = false
				u.Model.learnWindow(t.Context())
			}
			if u.Model.windowSize() != c.want || asked.Load() != (c.want != c.given) {
				t.Errorf("the window is %d; asked: %v", u.Model.windowSize(), asked.Load())
			}
		})
	}
}

func TestBearingsHoldForADay(t *testing.T) {
	morning := time.Date(2026, 3, 2, 0, 0, 1, 0, time.UTC)
	got := defaultSystem(morning, "darwin", "/a\nb")
	if !strings.HasSuffix(got, "Monday, 2026-03-02\nOperating system: macOS\nWorking folder: \"/a\\nb\"") {
		t.Error(got)
	}
	if defaultSystem(morning.Add(23*time.Hour), "darwin", "/a\nb") != got {
		t.Error("the prompt changed during the day")
	}
}
