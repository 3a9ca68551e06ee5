package mcpbridge

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// TestMain lets the test binary play the other processes.
func TestMain(m *testing.M) {
	roles := map[string]func(string){
		"-as-stub":    runStub,
		"-as-sleeper": func(string) { time.Sleep(time.Minute) },
		"-as-host": func(path string) {
			New(&Options{}).Start([]serverspec.Spec{{Command: []string{os.Args[0], "-as-stub", path}}}, func(*Server, error) { fmt.Println("started") })
			time.Sleep(time.Minute)
		},
	}
	if len(os.Args) > 2 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2])
		syscall.Exit(0) // os.Exit waits for a second under the race detector
	}
	goleak.VerifyTestMain(m)
}

// A peer is a stub server, and what it has recorded.
type peer struct {
	serverspec.Spec
	path, log string
}

func local(t *testing.T, s script) *peer {
	t.Helper()
	dir := t.TempDir()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &peer{path: filepath.Join(dir, "script"), log: filepath.Join(dir, "log")}
	p.Command = []string{self, "-as-stub", p.path}
	p.play(t, s)
	return p
}

// play sets the script for the next start.
func (p *peer) play(t *testing.T, s script) {
	t.Helper()
	s.Log = p.log
	if err := os.WriteFile(p.path, rawjson.Encode(s), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (p *peer) entries(key string) (found []gjson.Result) {
	data, _ := os.ReadFile(p.log)
	for line := range strings.Lines(string(data)) {
		if entry := gjson.Parse(line); entry.Get(key).Exists() {
			found = append(found, entry)
		}
	}
	return found
}

func (p *peer) received(method string) []gjson.Result {
	return slices.DeleteFunc(p.entries("method"), func(m gjson.Result) bool { return m.Get("method").Str != method })
}

// A host is a Bridge and its events.
type host struct {
	*Bridge
	t      *testing.T
	caller *tools.Caller // has the bridge's own Events and Ask
	mu     sync.Mutex
	events []trace.Event
}

func newHost(t *testing.T, change ...func(*Options)) *host {
	h := &host{t: t}
	options := &Options{CacheDir: t.TempDir(), MediaDir: t.TempDir(), TokenDir: t.TempDir(), Events: func(e trace.Event) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.events = append(h.events, e)
	}}
	for _, apply := range change {
		apply(options)
	}
	h.Bridge = New(options)
	h.caller = &tools.Caller{Events: options.Events, Ask: options.Ask}
	t.Cleanup(h.Close)
	return h
}

func toolTimeout(limit time.Duration) func(*Options) {
	return func(o *Options) { o.ToolTimeout = limit }
}

// try starts servers, and returns the error of the last that failed.
func (h *host) try(specs ...serverspec.Spec) (failure error) {
	h.t.Helper()
	h.Start(specs, func(_ *Server, err error) {
		if err != nil {
			failure = err
		}
	})
	if _, err := h.Listings(h.t.Context()); err != nil {
		h.t.Fatal(err)
	}
	return failure
}

func (h *host) with(specs ...serverspec.Spec) *host {
	h.t.Helper()
	if err := h.try(specs...); err != nil {
		h.t.Fatal(fault.Explain(err))
	}
	return h
}

func (h *host) server() *Server { return h.Servers()[0] }

func (h *host) tools() (all []*tools.Tool) {
	listings, _ := h.Listings(h.t.Context())
	for _, listing := range listings {
		all = append(all, listing.Tools...)
	}
	return all
}

func (h *host) names() string {
	var names []string
	for _, tool := range h.tools() {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func (h *host) tool(name string) *tools.Tool {
	h.t.Helper()
	for _, tool := range h.tools() {
		if tool.Name == name {
			return tool
		}
	}
	h.t.Fatalf("no tool %s among %q", name, h.names())
	return nil
}

func (h *host) call(name, args string) tools.Result {
	h.t.Helper()
	return h.tool(name).Run(h.t.Context(), tools.Call{Args: json.RawMessage(args), Caller: h.caller})
}

func (h *host) said(kind trace.Kind) (all string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.events {
		if e.Type == kind {
			all += e.Text + "\n"
		}
	}
	return all
}

// user types the answers in turn, and then presses Ctrl-C.
func user(asked *[]ask.Question, answers ...string) func(*Options) {
	return func(o *Options) {
		o.Ask = func(_ context.Context, q ask.Question) (answer string, _ error) {
			*asked = append(*asked, q)
			if len(answers) == 0 {
				return "", context.Canceled
			}
			answer, answers = answers[0], answers[1:]
			return answer, nil
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", textutil.Clip(got, 2000), want)
		}
	}
}

func lacks(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(got, part) {
			t.Errorf("%q holds %q", textutil.Clip(got, 2000), part)
		}
	}
}

func fails(t *testing.T, err error, wanted ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", wanted)
	}
	contains(t, fault.Explain(err), wanted...)
}

func failed(t *testing.T, result tools.Result, wanted ...string) {
	t.Helper()
	equal(t, result.Failed, true)
	contains(t, result.Text, wanted...)
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}
