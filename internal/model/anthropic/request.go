// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/model/wire"
)

const version = "2023-06-01"

// API implements wire.API.
type API struct{}

func (API) Path() string { return "/messages" }

func (API) Authorize(header http.Header, key string) { header.Set("X-Api-Key", key) }

// PrepareList implements wire.Lister. Unasked, a page has 20 models.
func (API) PrepareList(request *http.Request) {
	request.Header.Set("Anthropic-Version", version)
	request.URL.RawQuery = "limit=1000"
}

// DefaultMaxTokens implements wire.Bounded, with the most that every model since Claude 4 takes.
func (API) DefaultMaxTokens() int { return 32000 }

func (API) Head(o wire.Options) (rawjson.Object, string) {
	fields := rawjson.Object{
		{Key: "model", Raw: wire.Quote(o.Model)},
		{Key: "max_tokens", Raw: strconv.Itoa(o.MaxTokens)},
		{Key: "stream", Raw: "true"},
	}
	if strings.TrimSpace(o.System) != "" {
		fields.Set("system", wire.TextParts(o.System, o.CacheMarks))
	}
	if thinking := thinkingFor(o); thinking != "" {
		fields.Set("thinking", thinking)
	}
	var output rawjson.Object
	if effort := effortOf(o); effort != "" && effort != "none" && !o.NoEffort {
		output.Set("effort", wire.Quote(effort))
	}
	if o.Schema != "" {
		output.Set("format", `{"type":"json_schema","schema":`+o.Schema+"}")
	}
	if output != nil {
		fields.Set("output_config", output.String())
	}
	return fields, `"messages":[`
}

func effortOf(o wire.Options) string {
	if o.ReasoningEffort == "minimal" { // only OpenAI has that level
		return "low"
	}
	return o.ReasoningEffort
}

// thinkingFor returns the request's thinking field, or "". Models before Claude 4.6 take a budget, not an effort.
func thinkingFor(o wire.Options) string {
	effort := effortOf(o)
	switch {
	case effort == "none":
		return `{"type":"disabled"}`
	case effort == "" || o.ForcesCall: // the API refuses to do both
		return ""
	case !o.NoEffort:
		return `{"type":"adaptive"}`
	}
	const smallestBudget = 1024
	wanted := map[string]int{"low": 2048, "medium": 8192}[effort]
	budget := min(cmp.Or(wanted, o.MaxTokens), o.MaxTokens/2) // the answer shares max_tokens
	// With a budget, a turn's earlier thinking must come back too.
	if budget < smallestBudget || o.NoReasoning {
		return ""
	}
	return fmt.Sprintf(`{"type":"enabled","budget_tokens":%d}`, budget)
}

func (API) Tool(function rawjson.Object) string {
	function.Set("input_schema", function.Get("parameters").Raw)
	function.Delete("parameters")
	return function.String()
}

func (API) ToolChoice(mode, tool string) string {
	switch {
	case tool != "":
		return `{"type":"tool","name":` + wire.Quote(tool) + "}"
	case mode == "required":
		return `{"type":"any"}`
	}
	return `{"type":` + wire.Quote(mode) + "}"
}
