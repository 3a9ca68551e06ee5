package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"agentchat/internal/base/store"
	"agentchat/internal/trace"
)

const (
	tokensEvery = 500 * time.Millisecond
	// emptyLooks is how often an empty token file is taken to be half-written, before it is taken at its word.
	emptyLooks = 20
)

// parseTokens returns the token on each line that is not blank or a comment.
func parseTokens(source, text string) (tokens []string, _ error) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		token, err := parseToken(source, line)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

// A tokenFile passes on the tokens of a file as it changes.
type tokenFile struct {
	path   string
	set    func(tokens []string)
	events trace.Sink

	seen  string // the text, or why it cannot be read
	looks int    // how often in a row it has been seen
}

func (f *tokenFile) follow(ctx context.Context) {
	if store.CheckRegular(f.path) != nil { // a pipe can be read only once
		return
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tokensEvery):
			f.look()
		}
	}
}

// look acts when it sees the same for the second time, so that half a token is never one.
func (f *tokenFile) look() {
	text, err := store.ReadText(f.path)
	if seen := fmt.Sprint(string(text), err); seen != f.seen {
		f.seen = seen
		f.looks = 0
	}
	f.looks++
	isEmpty := err == nil && len(text) == 0
	if isEmpty && f.looks != emptyLooks || !isEmpty && f.looks != 2 {
		return
	}
	var tokens []string
	if err == nil {
		tokens, err = parseTokens(f.path, string(text))
	}
	if err != nil {
		f.events.Report(trace.Warning, fmt.Errorf("the last good tokens stay in force: %w", err))
		return
	}
	if len(tokens) == 0 {
		f.events.Sayf(trace.Warning, "%s holds no token, so no client is admitted", f.path)
	}
	f.set(tokens)
}
