package model

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"agentchat/internal/loop"
)

func TestAFetchedKeyIsRenewedOnceItExpires(t *testing.T) {
	uses := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Authorization")
		uses[key]++
		if uses[key] > 2 {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, `{"data": []}`)
	}))
	defer server.Close()
	fetched := 0
	client, err := New(Settings{BaseURL: server.URL, FetchKey: func(context.Context) (string, error) {
		fetched++
		return fmt.Sprint("key", fetched), nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for _, want := range []int{1, 1, 2} {
		if _, err := client.Models(t.Context()); err != nil || fetched != want {
			t.Errorf("fetched %d keys, want %d: %v", fetched, want, err)
		}
	}
}

func TestALimitedClientKeepsTheKey(t *testing.T) {
	fetches := 0
	e := serve(t, Settings{MaxTokens: 50, FetchKey: func(context.Context) (string, error) {
		fetches++
		return "sk-fetched", nil
	}}, say("ok"))
	e.mustReply(loop.Request{})
	e.client, _ = e.client.Limited(9)
	defer e.client.Close()
	e.mustReply(loop.Request{})
	equal(t, fetches, 1)
	equal(t, e.sent("max_tokens"), "9")
}
