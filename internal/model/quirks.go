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

// quirks are what an endpoint's refusals have taught us.
type quirks struct {
	noUsage          bool // it refuses stream_options
	completionTokens bool // it wants max_completion_tokens
	noReasoning      bool // it will not take its own reasoning back
	plainSchemas     bool
}

// adapt changes what is sent if the refusal names something that can be done without.
func (c *Client) adapt(f *failure, request loop.Request, events trace.Sink) bool {
	_, chat := c.dialect.(chatAPI)
	reasoned := !chat || slices.ContainsFunc(request.Messages, func(m *loop.Message) bool { return m.Source == c.source })
	switch {
	case f.overflow():
		return false
	case f.refused() && chat && !c.quirks.noUsage && f.mentions("stream_options", "include_usage"):
		c.quirks.noUsage = true
	case f.refused() && chat && !c.quirks.completionTokens && c.settings.MaxTokens > 0 && f.mentions("max_completion_tokens"):
		c.quirks.completionTokens = true
	case f.refused() && reasoned && !c.quirks.noReasoning && f.mentions("encrypted", "reasoning_content", "reasoning_details", "'reasoning'", ".reasoning"):
		c.quirks.noReasoning = true
	case !c.quirks.plainSchemas && f.aboutSchemas():
		names := reducible(request.Tools)
		if len(names) == 0 {
			return false
		}
		c.quirks.plainSchemas = true
		events.Sayf(trace.Retry, "%s; retrying with reduced schemas for %s", c.describe(f, c.dialect.path()), textutil.Brief(strings.Join(names, ", "), 400))
	default:
		return false
	}
	return true
}

func (f *failure) aboutSchemas() bool {
	if f.refused() {
		return f.mentions("schema", "grammar", "keyword", "function_declarations", "parameters", "description", "tools[", "tools.")
	}
	// llama.cpp fails in this way when it cannot make a grammar.
	return (f.api.HTTPStatusCode == http.StatusInternalServerError || f.api.HTTPStatusCode == 0) && f.mentions("schema", "grammar")
}

// blame finds the tool that a refusal points at by its position, or by the name that it was sent under.
func (f *failure) blame(offered []*tools.Tool, names *nameTable) {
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
		if strings.Contains(f.api.Message, "function '"+names.wire(tool.Name)+"'") {
			f.tool = tool.Name
		}
	}
}
