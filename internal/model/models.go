package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/model/wire"
	"agentchat/internal/trace"
)

const (
	modelsPath  = "/models"
	listTimeout = 30 * time.Second
)

// Models returns the names of the models that the endpoint offers.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	names, failed := c.conn.listModels(ctx)
	if failed != nil {
		return nil, c.conn.explain(failed, modelsPath)
	}
	return names, nil
}

// listModels reads only the ids, since endpoints disagree on the types of the other fields.
func (c *connection) listModels(ctx context.Context) ([]string, *failure) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	request := &http.Request{Method: http.MethodGet, URL: c.url(modelsPath), Header: http.Header{}}
	if api, ok := apis[c.settings.API].(wire.Lister); ok {
		api.PrepareList(request)
	}
	// Anthropic's list is not part of its OpenAI-compatible API. Its keys tell it apart behind a proxy.
	if c.isProvider("anthropic") || strings.HasPrefix(c.settings.Key, "sk-ant-api") {
		request.Header.Set("X-Api-Key", c.settings.Key)
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	response, err := c.sendWithKey(request.WithContext(ctx), nil)
	if failed, ok := errors.AsType[*failure](err); ok {
		return nil, failed
	}
	if err != nil { // there is no key
		return nil, &failure{cause: err, started: true}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReply))
	if err != nil {
		return nil, &failure{cause: err, started: true}
	}
	list := gjson.ParseBytes(body)
	if list.IsObject() {
		list = list.Get("data")
	}
	if !list.IsArray() && list.Raw != "null" { // Ollama with nothing pulled says null
		return nil, parseFailure(body)
	}
	var names []string
	for _, id := range list.Get("#.id").Array() {
		names = append(names, id.String())
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *Client) chooseModel(ctx context.Context, events trace.Sink) error {
	if c.Name() != "" {
		return nil
	}
	hint := "name one with --model or OPENAI_MODEL" + locale.InChat(", or /model NAME in the chat", "")
	names, failed := c.conn.listModels(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case failed != nil && (failed.cause != nil || failed.api.HTTPStatusCode == http.StatusUnauthorized):
		return c.conn.explain(failed, modelsPath) // a name would not help
	case failed != nil:
		reason := c.conn.describe(failed, modelsPath)
		return fault.Usage(fmt.Errorf("no model is named, and the endpoint would not list its own: %s", reason), hint)
	case len(names) == 0:
		return fault.Usage(errors.New("no model is named, and the endpoint lists none"), "load one there, or "+hint)
	case len(names) > 1:
		list := textutil.Brief(strings.Join(names, ", "), 2000)
		return fault.Usage(fmt.Errorf("no model is named, and the endpoint has %d: %s", len(names), list), hint)
	}
	c.conn.name.Store(names[0])
	events.Sayf(trace.Note, "using %s, the endpoint's only model", names[0])
	return nil
}
