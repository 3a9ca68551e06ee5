package model

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// workarounds are a set of changes to what is sent, which an endpoint's refusals have called for.
// They never change what is stored.
type workarounds uint

const (
	useResponses           workarounds = 1 << iota // the model, or its tools, are only on that API
	noUsage                                        // leave out stream_options
	noCacheControl                                 // leave out cache_control
	useMaxCompletionTokens                         // in place of max_tokens
	replyAfterResults                              // no user message straight after a result
	plainCallIDs                                   // nine letters and digits, which every provider takes
	noBlankText                                    // null beside calls, and a few words elsewhere
	textBesideCalls                                // null counts as blank too
	alwaysReasoning                                // even on replies that came without any
	alwaysSignature                                // even on calls that Gemini did not make
	noReasoning                                    // it will not take its own reasoning back
	noEffort                                       // thinking takes a budget of tokens
	noTools                                        // the model has none
	noResponseFormat                               // it cannot hold a reply to a schema
	reducedSchemas                                 // only the keywords that all know, and short descriptions
)

func (w workarounds) has(one workarounds) bool { return w&one != 0 }

const (
	blankWords     = `empty|blank|white.?space|at least 1 char|min(imum)?.?length|too.short|不能为空`
	demandWords    = `missing|passed back|required|must (be (provided|included|present)|contain|include|have|start)`
	reasoningText  = `reasoning.(content|text)`
	responsesWords = `(use|only|instead|via|try|require).*(/responses|responses (api|endpoint))|` +
		`unsupported_api_for_model`
	toolUseWords = `(tools|tool.(use|usage|call(s|ing)?)|function.call(s|ing)?|functions)`
	noToolsWords = `(not|n't) support\W+(the |native )?` + toolUseWords + `($|[^\[.\w]|\.(\s|$))|` +
		toolUseWords + `\W+(is |are |parameter is )?(currently )?` +
		`(not (\w+ )?(supported|enabled|available)|unsupported)|` +
		`no endpoints found that support tool|--enable-auto-tool-choice|requires --jinja|` +
		`不支持.{0,12}(工具|tool|function)|` +
		`(unsupported|unrecognized|unknown)[a-z ]*\W+tools($|[^\[.\w])`
)

// refusals are tried in order. The first whose patterns all match, and that changes something, is applied.
var refusals = []struct {
	patterns []string
	repair   workarounds
}{
	{[]string{responsesWords}, useResponses},
	{[]string{`response.?format|text\.format|schema|grammar|structured.output|guided|json.mode`}, noResponseFormat},
	{[]string{`stream_options|include_usage`}, noUsage},
	{[]string{`cache_control`}, noCacheControl},
	{[]string{`content`, `(be|expected|valid) (a |of type )?string`}, noCacheControl},
	{[]string{`adaptive|effort parameter|output_config`}, noEffort},
	{[]string{`max_completion_tokens`}, useMaxCompletionTokens},
	{[]string{`user.*(after|follow).*(tool|function)|(tool|function).*followed by|message.order|alternat`},
		replyAfterResults},
	{[]string{callIDWords, `length|long|pattern|match|must|invalid\b|character|constraint|format`}, plainCallIDs},
	{[]string{reasoningText, demandWords + "|" + blankWords}, alwaysReasoning},
	{[]string{`thought.?signature`, demandWords}, alwaysSignature},
	{[]string{`content|text|message`, blankWords}, noBlankText},
	{[]string{`content|text|message`, blankWords}, textBesideCalls},
	{[]string{`encrypted|reasoning_(content|details)|'reasoning'|\.reasoning|signature|\bphase\b`}, noReasoning},
	{[]string{`redacted_thinking|thinking.? block`}, noReasoning},
	{[]string{noToolsWords}, noTools},
}

// tryWorkaround changes what is sent if the refusal names something that can be repaired or done without.
func (c *Client) tryWorkaround(f *failure, request loop.Request, events trace.Sink) bool {
	if !f.mayBeRefusal() || f.overflow() || f.badCall() {
		return false
	}
	if c.encoder.lowerReplyLimit(f) {
		return true
	}
	for _, refusal := range refusals {
		if c.encoder.canApply(refusal.repair, request) && f.matches(refusal.patterns...) {
			c.encoder.setWorkarounds(c.encoder.workarounds | refusal.repair)
			return true
		}
	}
	if c.encoder.workarounds.has(reducedSchemas) || !f.aboutSchemas() {
		return false
	}
	names := reducible(request.Tools)
	if len(names) == 0 {
		return false
	}
	c.encoder.setWorkarounds(c.encoder.workarounds | reducedSchemas)
	list := textutil.Brief(strings.Join(names, ", "), 400)
	events.Sayf(trace.Retry, "%s; retrying with reduced schemas for %s", c.describe(f), list)
	return true
}

// mayBeRefusal allows for servers that refuse a request with a 404, with a 500 or inside a 200.
func (f *failure) mayBeRefusal() bool {
	others := []int{0, http.StatusNotFound, http.StatusInternalServerError, http.StatusNotImplemented}
	return f.cause == nil && !f.ours && (f.badRequest() || slices.Contains(others, f.api.HTTPStatusCode))
}

// canApply reports whether repair is new, is allowed, and has something to change in request.
func (e *encoder) canApply(repair workarounds, request loop.Request) bool {
	if e.workarounds.has(repair) {
		return false
	}
	hasMessage := func(test func(*loop.Message) bool) bool { return slices.ContainsFunc(request.Messages, test) }
	switch repair {
	case useResponses:
		return e.conn.settings.API == ""
	case noResponseFormat:
		return e.callStyle(request) == constrainedCalls
	case noUsage, noEffort, useMaxCompletionTokens:
		return e.changesHead(repair)
	case noCacheControl:
		return e.marking(e.workarounds) != markNothing
	case noBlankText:
		return isBlank(request.System) && request.System != "" || hasMessage(hasBlankText)
	case alwaysReasoning:
		return hasMessage(func(m *loop.Message) bool { return m.Role == loop.Assistant })
	case noReasoning:
		return e.changesHead(repair) || hasMessage(func(m *loop.Message) bool { return m.Source == e.source })
	case noTools:
		return len(request.Tools) > 0 && (mayAnswer(request) || e.conn.settings.TextCalls)
	}
	return hasMessage(func(m *loop.Message) bool { return len(m.Calls) > 0 })
}

// changesHead reports whether the API in use sends what repair takes away.
func (e *encoder) changesHead(repair workarounds) bool {
	before, _ := e.api.Head(e.options(e.workarounds))
	after, _ := e.api.Head(e.options(e.workarounds | repair))
	return !slices.Equal(before, after)
}

// setWorkarounds also picks the API, which one of them changes.
func (e *encoder) setWorkarounds(w workarounds) {
	e.workarounds = w
	e.api = apis[cmp.Or(e.conn.settings.API, defaultAPI)]
	if w.has(useResponses) {
		e.api = apis[fallbackAPI]
	}
	e.source = store.Digest(e.conn.base.Host + e.conn.base.Path + e.api.Path())[:12]
}

// announce tells of the workarounds that have just proved right, where the user would notice them.
func (c *Client) announce(added workarounds, events trace.Sink) {
	if added.has(useResponses) {
		events.Sayf(trace.Note, "switched to the Responses API, which %s needs", c.Name())
	}
	if added.has(noResponseFormat) {
		events.Sayf(trace.Warning, "the endpoint refuses the schema of constrained calls, so calls are written as text")
	}
	if added.has(noTools) && c.conn.settings.TextCalls {
		events.Sayf(trace.Note, "the endpoint takes no tools for %s, so they are described in the prompt", c.Name())
	}
	if added.has(noTools) && !c.conn.settings.TextCalls {
		events(trace.Event{Type: trace.Warning,
			Text: "the endpoint takes no tools for " + c.Name() + ", so the chat goes on without them",
			Hint: "give --text-calls, choose a model that supports tools, or turn them on " +
				"(llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser)"})
	}
}

// lowerReplyLimit takes up the limit that a refusal of max_tokens names, where the API makes us send one.
func (e *encoder) lowerReplyLimit(f *failure) bool {
	if _, bounded := e.api.(wire.Bounded); !bounded || !f.matches(outputWords) {
		return false
	}
	const smallest = 2048 // a smaller number is something else, such as a status
	limit := 0
	for _, digits := range regexp.MustCompile(`\b\d+\b`).FindAllString(f.api.Message, -1) {
		if n, _ := strconv.Atoi(digits); smallest <= n && n < e.replyLimit() {
			limit = max(limit, n)
		}
	}
	e.maxTokens = cmp.Or(limit, e.maxTokens)
	return limit > 0
}

func (f *failure) aboutSchemas() bool {
	if f.badCall() {
		return false
	}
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
