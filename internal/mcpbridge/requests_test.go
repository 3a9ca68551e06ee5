package mcpbridge

import (
	"context"
	"errors"
	"testing"
	"time"

	"agentchat/internal/base/ask"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func asking(request string) script {
	return script{Tools: []string{tool("a")}, Does: map[string]action{"a": {Ask: request}}}
}

var askingForm = asking(`"method":"elicitation/create","params":{"message":"Who are you?","requestedSchema":{"type":"object","required":["age"],"properties":{` +
	`"age":{"type":"integer","minimum":1},"city":{"type":"string","default":"Oslo"},"member":{"type":"boolean"},"note":{"type":"string"},` +
	`"size":{"type":"string","enum":["S","M"]},"tags":{"type":"array","items":{"type":"string","enum":["x","y"]}}}}}`)

func TestAFormIsAskedUntilItIsValid(t *testing.T) {
	everywhere(t, askingForm, func(t *testing.T, p *peer) {
		var asked []ask.Question
		h := newHost(t, user(&asked, "y", "", "old", "0", "9007199254740993", "", "Yes", "", "XL", "M", "x, y", "y")).with(p.Spec)
		equal(t, h.call("a", `{}`).Text, `{"action":"accept","content":{"age":9007199254740993,"city":"Oslo","member":true,"size":"M","tags":["x","y"]}}`)
		contains(t, asked[0].Text, "stub asks: Who are you?")
		contains(t, asked[2].Text, "required")
		contains(t, asked[8].Text, "one of S, M")
	})
}

func TestAFormIsDeclinedOrCancelled(t *testing.T) {
	t.Parallel()
	spec := local(t, askingForm).Spec
	var asked []ask.Question
	nobody := newHost(t).with(spec)
	equal(t, nobody.call("a", `{}`).Text, `{"action":"decline"}`)
	contains(t, nobody.said(trace.Warning), "declined", "Who are you?")
	equal(t, newHost(t, user(&asked, "n")).with(spec).call("a", `{}`).Text, `{"action":"decline"}`)
	equal(t, newHost(t, user(&asked, "y", "3")).with(spec).call("a", `{}`).Text, `{"action":"cancel"}`)
}

func TestAServerMayNotAskOutsideACall(t *testing.T) {
	t.Parallel()
	s := askingForm
	s.Stdout, s.Delay = `{"jsonrpc":"2.0","id":"q",`+s.Does["a"].Ask+"}\n", 100*time.Millisecond
	p := local(t, s)
	var asked []ask.Question
	newHost(t, user(&asked, "y")).with(p.Spec)
	until(t, "it is answered", func() bool { return len(p.entries("result"))+len(p.entries("error")) > 0 })
	equal(t, len(asked), 0)
}

func TestAPageIsShownAndOnlyIfItIsOnTheWeb(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{"https://pay.example/x": `{"action":"accept"}`, "file:///x": `{"action":"decline"}`} {
		var asked []ask.Question
		p := local(t, asking(`"method":"elicitation/create","params":{"mode":"url","elicitationId":"1","message":"Pay","url":"`+address+`"}`))
		equal(t, newHost(t, user(&asked, "y")).with(p.Spec).call("a", `{}`).Text, want)
		for _, question := range asked {
			contains(t, question.Text, "on pay.example", address)
		}
	}
	h := newHost(t).with(local(t, script{Tools: []string{tool("a")}, Does: map[string]action{"a": {
		Error: `{"code":-32042,"message":"visit","data":{"elicitations":[{"mode":"url","elicitationId":"1","message":"Link it","url":"https://pay.example/y"}]}}`,
	}}}).Spec)
	equal(t, h.call("a", `{}`).Failed, true)
	contains(t, h.said(trace.Warning), "https://pay.example/y", "Link it")
}

func TestTheUsersTimeDoesNotCountAgainstTheCall(t *testing.T) {
	t.Parallel()
	h := newHost(t, toolTimeout(time.Second), func(o *Options) {
		o.Ask = func(context.Context, ask.Question) (string, error) {
			time.Sleep(1200 * time.Millisecond)
			return "n", nil
		}
	}).with(local(t, askingForm).Spec)
	equal(t, h.call("a", `{}`).Text, `{"action":"decline"}`)
}

func TestSampling(t *testing.T) {
	request := `"method":"sampling/createMessage","params":{"systemPrompt":"Be kind.","maxTokens":9,"messages":[{"role":"user","content":{"type":"text","text":"hello"}}]}`
	everywhere(t, asking(request), func(t *testing.T, p *peer) {
		var refusal error
		h := newHost(t, func(o *Options) { o.Sampling = true }).with(p.Spec)
		contains(t, h.call("a", `{}`).Text, "no model")
		h.caller.Sample = func(_ context.Context, from *tools.Server, s tools.Sampling) (string, string, error) {
			equal(t, s.MaxTokens, 9)
			return from.Name + " " + s.System + " " + s.Messages[0].Role + " " + s.Messages[0].Content.Text, "tiny", refusal
		}
		contains(t, h.call("a", `{}`).Text, `"text":"stub Be kind. user hello"`, `"model":"tiny"`)
		refusal = tools.ErrMaxTokens
		contains(t, h.call("a", `{}`).Text, "user hello", `"stopReason":"maxTokens"`)
		refusal = errors.New("the user said no")
		contains(t, h.call("a", `{}`).Text, "the user said no")
	})
}

func TestRootsAndPings(t *testing.T) {
	s := script{Tools: []string{tool("roots"), tool("ping")}, Does: map[string]action{"roots": {Ask: `"method":"roots/list"`}, "ping": {Ask: `"method":"ping"`}}}
	everywhere(t, s, func(t *testing.T, p *peer) {
		h := newHost(t, func(o *Options) { o.Roots = []string{"/my files"} }).with(p.Spec)
		contains(t, h.call("roots", `{}`).Text, `"uri":"file:///my%20files"`)
		equal(t, h.call("ping", `{}`).Text, "{}")
	})
}

func TestWhatIsNotSetUpIsNotOffered(t *testing.T) {
	t.Parallel()
	p := local(t, asking(`"method":"roots/list"`))
	contains(t, newHost(t).with(p.Spec).call("a", `{}`).Text, "-32601")
	lacks(t, p.received("initialize")[0].Get("params.capabilities").Raw, "roots", "sampling")
}
