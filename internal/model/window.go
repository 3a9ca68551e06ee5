package model

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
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

// windowAPI returns nil unless the endpoint is known to have one: any other gets no request that it does not expect.
func (c *Client) windowAPI() *windowAPI {
	if c.base.Hostname() == "ollama.com" { // the hosted service
		return nil
	}
	for _, api := range []*windowAPI{ollamaWindow, lmStudioWindow, llamaCppWindow} {
		onUsualPort := api.port != "" && c.base.Port() == api.port && c.isNearby()
		if c.settings.Provider == api.provider || c.settings.Provider == "" && onUsualPort {
			return api
		}
	}
	return c.recognised.Load()
}

// isNearby reports whether the endpoint is on this machine or a private network.
func (c *Client) isNearby() bool {
	host := c.base.Hostname()
	address, err := netip.ParseAddr(host)
	if err != nil {
		return host == "localhost" || host == "host.docker.internal" || strings.HasSuffix(host, ".local")
	}
	return address.IsLoopback() || address.IsPrivate()
}

// recogniseHeader and recogniseChunk notice a nearby server that names itself in a reply.
func (c *Client) recogniseHeader(header http.Header) {
	if header.Get("Server") == "llama.cpp" && c.isNearby() {
		c.recognised.Store(llamaCppWindow)
	}
}

func (c *Client) recogniseChunk(chunk []byte) {
	if c.recognised.Load() == nil && bytes.Contains(chunk, []byte(`"fp_ollama"`)) && c.isNearby() {
		c.recognised.Store(ollamaWindow)
	}
}

// TellsWindow reports whether Window is worth calling. It may become true with the first reply.
func (c *Client) TellsWindow() bool { return c.windowAPI() != nil }

// Window asks how many tokens the model's context holds. It may be called during a reply.
// It returns 0 if the endpoint does not say, as when the model is not loaded yet.
func (c *Client) Window(ctx context.Context) int {
	api := c.windowAPI()
	if api == nil {
		return 0
	}
	return c.askWindow(ctx, api)
}

func (c *Client) askWindow(ctx context.Context, api *windowAPI) int {
	ctx, cancel := context.WithTimeout(ctx, windowTimeout)
	defer cancel()
	address := c.url("")
	address.Path = strings.TrimSuffix(address.Path, "/v1") + api.path
	query := ""
	if api == llamaCppWindow && c.Name() != "" { // a router has several models, and would load one to answer
		query = url.Values{"model": {c.Name()}, "autoload": {"false"}}.Encode()
	}
	request := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{}}
	// A key command may prompt the user, so it is not run for this.
	if fetched := c.fetchedKey.Load(); fetched != nil {
		setKey(request, *fetched)
	} else if c.settings.Key != "" {
		setKey(request, c.settings.Key)
	}
	response, err := c.send(request.WithContext(ctx), query, nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxWindowBody))
	if err != nil {
		return 0
	}
	return int(max(api.read(gjson.ParseBytes(body), c.Name()), 0))
}
