package model

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

const (
	windowTimeout = 2 * time.Second
	maxWindowBody = 1 << 20
)

// A windowAPI is how one kind of server tells the size that a model is loaded with.
type windowAPI struct {
	provider, port string // its preset, and its usual port if few other programs use that
	path           string // beside /v1
	read           func(answer gjson.Result, model string) int64
}

var (
	ollamaWindow   = &windowAPI{"ollama", "11434", "/api/ps", readOllamaWindow}
	lmStudioWindow = &windowAPI{"lmstudio", "1234", "/api/v0/models", readLMStudioWindow}
	llamaCppWindow = &windowAPI{"llamacpp", "", "/props", readLlamaCppWindow}
)

func readOllamaWindow(answer gjson.Result, model string) int64 {
	for _, loaded := range answer.Get("models").Array() {
		name := loaded.Get("name").Str
		if strings.EqualFold(name, model) || strings.EqualFold(name, model+":latest") {
			return loaded.Get("context_length").Int()
		}
	}
	return 0
}

func readLMStudioWindow(answer gjson.Result, model string) int64 {
	for _, listed := range answer.Get("data").Array() {
		if listed.Get("id").Str == model {
			return listed.Get("loaded_context_length").Int()
		}
	}
	return 0
}

// readLlamaCppWindow reads the size of one slot, which is what a request may fill.
func readLlamaCppWindow(answer gjson.Result, _ string) int64 {
	return answer.Get("default_generation_settings.n_ctx").Int()
}

// A windowProbe asks a local server for the size of its model's window. It is safe for concurrent use.
type windowProbe struct {
	conn       *connection
	recognised atomic.Pointer[windowAPI] // of the server that a reply has named
}

// api returns nil unless the endpoint is known to have one: any other gets no request that it does not expect.
func (p *windowProbe) api() *windowAPI {
	if p.conn.base.Hostname() == "ollama.com" { // the hosted service
		return nil
	}
	for _, api := range []*windowAPI{ollamaWindow, lmStudioWindow, llamaCppWindow} {
		onUsualPort := api.port != "" && p.conn.base.Port() == api.port && p.conn.isNearby()
		if p.conn.settings.Provider == api.provider || p.conn.settings.Provider == "" && onUsualPort {
			return api
		}
	}
	return p.recognised.Load()
}

// recogniseHeader and recogniseChunk notice a nearby server that names itself in a reply.
func (p *windowProbe) recogniseHeader(header http.Header) {
	if header.Get("Server") == "llama.cpp" && p.conn.isNearby() {
		p.recognised.Store(llamaCppWindow)
	}
}

func (p *windowProbe) recogniseChunk(chunk []byte) {
	if p.recognised.Load() == nil && bytes.Contains(chunk, []byte(`"fp_ollama"`)) && p.conn.isNearby() {
		p.recognised.Store(ollamaWindow)
	}
}

func (p *windowProbe) ask(ctx context.Context, api *windowAPI) int {
	ctx, cancel := context.WithTimeout(ctx, windowTimeout)
	defer cancel()
	address := p.conn.url("")
	address.Path = strings.TrimSuffix(address.Path, "/v1") + api.path
	query := ""
	if api == llamaCppWindow && p.conn.model() != "" { // a router has several models, and would load one to answer
		query = url.Values{"model": {p.conn.model()}, "autoload": {"false"}}.Encode()
	}
	request := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{}}
	// A key command may prompt the user, so it is not run for this.
	if fetched := p.conn.fetchedKey.Load(); fetched != nil {
		p.conn.setKey(request, *fetched)
	} else if p.conn.settings.Key != "" {
		p.conn.setKey(request, p.conn.settings.Key)
	}
	response, err := p.conn.send(request.WithContext(ctx), query, nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxWindowBody))
	if err != nil {
		return 0
	}
	return int(max(api.read(gjson.ParseBytes(body), p.conn.model()), 0))
}
