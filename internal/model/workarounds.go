package model

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentchat/internal/loop"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// workarounds are changes to the request that an endpoint's refusals have called for.
type workarounds struct {
	noUsage                bool // it refuses stream_options
	useMaxCompletionTokens bool // it wants max_completion_tokens
	noReasoning            bool // it will not take its own reasoning back
	reducedSchemas         bool // it refuses some schema keywords or long descriptions
}

// tryWorkaround changes what is sent if the refusal names something that can be done without.
func (c *Client) tryWorkaround(f *failure, request loop.Request, events trace.Sink) bool {
	if f.overflow() {
		return false
	}
	_, isChat := c.dialect.(chatAPI)
	fromThisEndpoint := func(m *loop.Message) bool { return m.Source == c.source }
	sentReasoning := !isChat || slices.ContainsFunc(request.Messages, fromThisEndpoint)
	sentMaxTokens := isChat && c.settings.MaxTokens > 0
	refuses := func(phrases ...string) bool { return f.badRequest() && f.mentions(phrases...) }
	switch {
	case isChat && !c.workarounds.noUsage && refuses("stream_options", "include_usage"):
		c.workarounds.noUsage = true
	case sentMaxTokens && !c.workarounds.useMaxCompletionTokens && refuses("max_completion_tokens"):
		c.workarounds.useMaxCompletionTokens = true
	case sentReasoning && !c.workarounds.noReasoning &&
		refuses("encrypted", "reasoning_content", "reasoning_details", "'reasoning'", ".reasoning"):
		c.workarounds.noReasoning = true
	case !c.workarounds.reducedSchemas && f.aboutSchemas():
		names := reducible(request.Tools)
		if len(names) == 0 {
			return false
		}
		c.workarounds.reducedSchemas = true
		list := textutil.Brief(strings.Join(names, ", "), 400)
		events.Sayf(trace.Retry, "%s; retrying with reduced schemas for %s", c.describe(f, c.dialect.path()), list)
	default:
		return false
	}
	return true
}

func (f *failure) aboutSchemas() bool {
	if f.badRequest() {
		return f.mentions("schema", "grammar", "keyword", "function_declarations",
			"parameters", "description", "tools[", "tools.")
	}
	// llama.cpp fails in this way when it cannot make a grammar.
	status := f.api.HTTPStatusCode
	return (status == http.StatusInternalServerError || status == 0) && f.mentions("schema", "grammar")
}

// identifyTool finds the tool that a refusal points at by its position, or by the name that it was sent under.
func (f *failure) identifyTool(offered []*tools.Tool, names *nameTable) {
	if !f.aboutSchemas() {
		return
	}
	// Gemini nests all tools under tools[0], so its own index comes first.
	for _, pattern := range []string{`function_declarations\[(\d+)`, `tools[\[.](\d+)`} {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(f.api.Message); match != nil {
			if i, err := strconv.Atoi(match[1]); err == nil && i < len(offered) {
				f.tool = offered[i].Name
			}
			return
		}
	}
	for _, tool := range offered {
		if strings.Contains(f.api.Message, "function '"+names.wireName(tool.Name)+"'") {
			f.tool = tool.Name
		}
	}
}
