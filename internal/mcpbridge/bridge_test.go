package mcpbridge

import (
	"context"
	"errors"
	"testing"
	"time"

	"agentchat/internal/config/serverspec"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func TestNames(t *testing.T) {
	t.Parallel()
	calling := func(own, key string) serverspec.Spec {
		spec := local(t, script{Name: own, Tools: []string{tool("x")}}).Spec
		spec.Name = key
		return spec
	}
	broken, off := serverspec.Spec{Name: "bad", Problem: errors.New("unset variable")}, serverspec.Spec{Name: "off", Disabled: true}
	for want, specs := range map[string][]serverspec.Spec{
		"x":               {calling("a", ""), off},
		"a__x":            {calling("a", ""), broken},
		"a__x a-2__x":     {calling("a", ""), calling("a", "")},
		"git-2__x git__x": {calling("git", ""), calling("other", "git")},
		"my-a_b__x 天气__x": {calling("@my/a__b", ""), calling("天气", "")},
	} {
		h := newHost(t)
		_ = h.try(specs...)
		equal(t, h.names(), want)
	}
}

func TestAToolKeepsItsNameWhileServersComeAndGo(t *testing.T) {
	t.Parallel()
	h := newHost(t).with(local(t, script{Name: "a", Tools: []string{tool("x")}}).Spec)
	h.with(local(t, script{Name: "b", Tools: []string{tool("x")}}).Spec)
	equal(t, h.names(), "x b__x")
	held := h.tool("x")
	graceful, _ := h.server().Disable(t.Context())
	equal(t, graceful, true)
	equal(t, h.names(), "b__x")
	failed(t, held.Run(t.Context(), tools.Call{}), "disabled")
	equal(t, h.server().Restart(t.Context()), nil)
	equal(t, h.names(), "x b__x")
}

func TestServersStartTogetherAndCloseEndsTheWait(t *testing.T) {
	t.Parallel()
	mute := script{Answers: map[string]string{"initialize": "hang"}}
	one, two := local(t, mute), local(t, mute)
	h := newHost(t)
	h.Start([]serverspec.Spec{one.Spec, two.Spec}, func(*Server, error) { t.Error("a start that was abandoned is reported") })
	until(t, "both are greeted", func() bool { return len(one.received("initialize")) > 0 && len(two.received("initialize")) > 0 })
	equal(t, h.server().Status().State, "starting")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := h.Listings(ctx)
	equal(t, err, context.Canceled)
	h.Close()
}

func TestCloseEndsARestart(t *testing.T) {
	t.Parallel()
	p := local(t, script{})
	h := newHost(t).with(p.Spec)
	p.play(t, script{Answers: map[string]string{"initialize": "hang"}})
	restarted := make(chan error)
	go func() { restarted <- h.server().Restart(context.Background()) }()
	until(t, "it is greeted again", func() bool { return len(p.received("initialize")) == 2 })
	h.Close()
	equal(t, errors.Is(<-restarted, context.Canceled), true)
}

func TestMalformedToolsAreSkippedAndNamed(t *testing.T) {
	t.Parallel()
	h := newHost(t).with(local(t, script{Tools: []string{
		`{"name":"ok","title":"Title","annotations":{"readOnlyHint":true,"openWorldHint":false}}`, `{"name":"list","inputSchema":[]}`, `7`,
		`{"name":"ok","description":"again"}`, `{"name":"a\u001b[2J"}`, `{"name":"plain","annotations":{"readOnlyHint":"true"}}`,
	}}).Spec)
	equal(t, h.names(), "ok plain")
	equal(t, h.tool("ok").Description, "Title")
	equal(t, h.tool("ok").Hints, tools.Hints{ReadOnly: true})
	equal(t, h.tool("plain").Hints, tools.Hints{Destructive: true, OpenWorld: true})
	skipped := h.server().Listing().Skipped
	equal(t, len(skipped), 4)
	for i, want := range []string{"list is skipped", "position 3", "listed twice", "control"} {
		contains(t, skipped[i], want)
	}
	equal(t, h.server().Listing().Origin.Instructions, "Be brief.")
}

func TestPages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cursor, names, warning string }{
		{"", "a b c", ""}, {"stuck", "a b", "repeats"}, {"endless", "a b c", "1000 pages"}, {"broken", "a b", "bad cursor"},
	} {
		h := newHost(t).with(local(t, script{Tools: []string{tool("a"), tool("b"), tool("c")}, Page: 2, Cursor: c.cursor}).Spec)
		equal(t, h.names(), c.names)
		contains(t, h.said(trace.Warning), c.warning)
		equal(t, h.said(trace.Warning) == "", c.warning == "")
	}
}

func TestOnlyWhatIsDeclaredIsAskedFor(t *testing.T) {
	t.Parallel()
	p := local(t, script{Can: `{"tools":{},"prompts":{}}`, Tools: []string{tool("a")}}) // and it has no prompts/list after all
	equal(t, newHost(t).with(p.Spec).names(), "a")
	equal(t, len(p.received("prompts/list")), 1)
	equal(t, len(p.received("resources/list")), 0)
	equal(t, newHost(t).with(local(t, script{Can: `{}`, Tools: []string{tool("a")}}).Spec).names(), "a")
}

func TestAServerThatDislikesTheProbeIsNotProbedAgain(t *testing.T) {
	t.Parallel()
	for _, manner := range []string{"exit", "ignore", "older"} {
		p := local(t, script{Probe: manner, Tools: []string{tool("a")}})
		h := newHost(t).with(p.Spec)
		probes := len(p.received("server/discover"))
		equal(t, h.server().Restart(t.Context()), nil)
		equal(t, h.names(), "a")
		equal(t, len(p.received("server/discover")), probes)
	}
}

func TestAServerThatIsSlowerThanTheProbe(t *testing.T) {
	t.Parallel()
	slow := script{Delay: probeWait + 200*time.Millisecond, Tools: []string{tool("a")}}
	equal(t, newHost(t).with(local(t, slow).Spec).names(), "a")
	slow.Protocol = "none"
	slow.Answers = map[string]string{"server/discover": `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`}
	h := newHost(t).with(local(t, slow).Spec)
	equal(t, h.names(), "a")
	equal(t, h.server().Listing().Protocol, "2026-07-28")
}

func TestOlderRevisions(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		h := newHost(t).with(local(t, script{Protocol: revision, Tools: []string{tool("a")}}).Spec)
		equal(t, h.server().Listing().Protocol, revision)
		equal(t, h.call("a", "").Text, "echo:{}")
	}
	fails(t, newHost(t).try(local(t, script{Protocol: "1999-01-01"}).Spec), "1999-01-01")
}
