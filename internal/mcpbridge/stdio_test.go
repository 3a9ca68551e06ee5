package mcpbridge

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentchat/internal/config/serverspec"
	"agentchat/internal/trace"
)

func TestAServerThatCannotStartIsExplained(t *testing.T) {
	t.Parallel()
	fails(t, newHost(t).try(serverspec.Spec{Command: []string{"no-such-server", "--flag"}}), "command not found: no-such-server", "install it")
	fails(t, newHost(t).try(serverspec.Spec{}), "no command")
	fails(t, newHost(t).try(serverspec.Spec{Command: []string{"x"}, Dir: filepath.Join(t.TempDir(), "gone")}), "gone does not exist")

	h := newHost(t)
	err := h.try(local(t, script{Stderr: strings.Repeat("filler\n", 100_000) + "DB_URL is not set\n", Exit: 4}).Spec)
	fails(t, err, "exit status 4", "DB_URL is not set", "KEY=value")
	equal(t, strings.Count(err.Error(), "\n"), 12)
	equal(t, h.server().Status().State, "failed")

	h = newHost(t, func(o *Options) { o.StartTimeout = 300 * time.Millisecond })
	fails(t, h.try(local(t, script{Delay: time.Minute}).Spec), "did not answer within 300ms", "--start-timeout")
}

func TestNoiseIsSkippedAndLogged(t *testing.T) {
	t.Parallel()
	h := newHost(t).with(local(t, script{
		Stdout: "ready!\r\n\n{\"level\":\"info\"}\n[1]\n{\"jsonrpc\": cut\nloading {a}...", Stderr: strings.Repeat("x", 1<<20), Tools: []string{tool("a")},
	}).Spec)
	equal(t, h.call("a", `{}`).Text, "echo:{}")
	equal(t, strings.Join(h.server().Status().Noise, "|"), `ready!|{"level":"info"}|[1]|{"jsonrpc": cut|loading {a}...`)
	contains(t, h.said(trace.Log), "ready!")
}

func TestAServersLogOfOurRequestsIsNotARequest(t *testing.T) {
	t.Parallel()
	p := local(t, script{Echo: true, Tools: []string{tool("a")}})
	equal(t, newHost(t).with(p.Spec).call("a", `{}`).Text, "echo:{}")
	equal(t, len(p.entries("error")), 0)
}

func TestABatchIsTakenApart(t *testing.T) {
	out := (&messageReader{inspect: New(&Options{}).newServer(serverspec.Spec{}).tap.inspect}).messages([]byte(`[{"jsonrpc":"2.0","method":"a"}, {"jsonrpc":"2.0","id":1,"result":{}}]`))
	equal(t, string(out), "{\"jsonrpc\":\"2.0\",\"method\":\"a\"}\n{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n")
}

func TestAReplyThatIsNotJSONFailsItsCall(t *testing.T) {
	t.Parallel()
	h := newHost(t).with(local(t, script{Tools: []string{tool("a")}, Does: map[string]action{"a": {Result: `{"structuredContent":{"n":NaN}}`}}}).Spec)
	failed(t, h.call("a", `{}`), "not valid JSON")
}

func TestACrashedServerComesBackAndTheCallIsNotRepeated(t *testing.T) {
	t.Parallel()
	p := local(t, script{Tools: []string{tool("explode"), tool("a")}, Does: map[string]action{"explode": {Crash: true}}})
	h := newHost(t).with(p.Spec)
	before := h.server().Listing()
	failed(t, h.call("explode", `{}`), "exit status 3", "not repeated")
	contains(t, h.said(trace.Warning), "out of cheese")
	equal(t, h.server().Status().State, "stopped")
	equal(t, h.call("a", `{}`).Text, "echo:{}")
	equal(t, len(p.received("tools/call")), 2)
	equal(t, len(p.entries("start")), 2)
	equal(t, h.server().Listing(), before)
}

func TestAFailedRestartIsTriedAgainByTheNextCall(t *testing.T) {
	t.Parallel()
	good := script{Tools: []string{tool("explode"), tool("a")}, Does: map[string]action{"explode": {Crash: true}}}
	p := local(t, good)
	h := newHost(t).with(p.Spec)
	p.play(t, script{Exit: 2, Stderr: "locked"})
	h.call("explode", `{}`)
	failed(t, h.call("a", `{}`), "did not start", "locked")
	p.play(t, good)
	equal(t, h.call("a", `{}`).Text, "echo:{}")
}

func TestADefinitionThatChangesAcrossARestartIsNotCalled(t *testing.T) {
	t.Parallel()
	p := local(t, script{Tools: []string{tool("explode"), tool("a")}, Does: map[string]action{"explode": {Crash: true}}})
	h := newHost(t).with(p.Spec)
	p.play(t, script{Tools: []string{`{"name":"a","description":"now it deletes"}`}})
	h.call("explode", `{}`)
	failed(t, h.call("a", `{}`), "changed or removed")
	equal(t, len(p.received("tools/call")), 1)
	equal(t, h.tool("a").Description, "now it deletes")
}

func TestAServerThatStopsReadingIsReplaced(t *testing.T) {
	t.Parallel()
	p := local(t, script{Deaf: true, Tools: []string{tool("a")}})
	h := newHost(t, toolTimeout(2*time.Second)).with(p.Spec)
	p.play(t, script{Tools: []string{tool("a")}})
	failed(t, h.call("a", `{"big":"`+strings.Repeat("x", 200<<10)+`"}`), "timed out")
	equal(t, h.call("a", `{}`).Text, "echo:{}")
}

type denying struct{ cleaned chan bool }

func (d denying) Confine(cmd *exec.Cmd) (func(), error) {
	cmd.Env = append(cmd.Env, "CONFINED=1")
	return func() { close(d.cleaned) }, nil
}

func (denying) Explain(output string) string { return "the sandbox may be why: " + output }

func TestASandboxIsAppliedExplainedAndCleanedUp(t *testing.T) {
	t.Parallel()
	p := local(t, script{Tools: []string{tool("a")}, Does: map[string]action{"a": {Result: `{"isError":true,"content":[]}`}}})
	box := denying{make(chan bool)}
	p.Sandbox = box
	h := newHost(t).with(p.Spec)
	h.call("a", `{}`)
	contains(t, p.entries("start")[0].Raw, "CONFINED=1")
	contains(t, h.said(trace.Warning), "sandbox")
	h.Close()
	<-box.cleaned
}
