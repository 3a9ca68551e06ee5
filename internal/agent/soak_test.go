//go:build linux

package agent

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/budget"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
	"agentchat/internal/trace"
)

// TestSoakServer is not a test: it is the server that TestSoak starts.
func TestSoakServer(t *testing.T) {
	if os.Getenv("SOAK_SERVER") == "" {
		t.Skip("it only runs as a subprocess")
	}
	look := tools.Define("look", "Look.", tools.Hints{ReadOnly: true}, func(context.Context, struct{}) tools.Result {
		return tools.Result{Text: "pid " + strconv.Itoa(os.Getpid()) + " " + strings.Repeat("x", 500)}
	})
	_ = mcpserve.New("test", []*tools.Tool{look}, offer.Set{}).Serve(context.Background(), os.Stdin, os.Stdout)
	syscall.Exit(0)
}

// resources is what this process holds.
type resources struct{ goroutines, descriptors, children, heapKB int }

func measure() resources {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/proc/self/fd")
	r := resources{goroutines: runtime.NumGoroutine(), descriptors: len(descriptors), heapKB: int(memory.HeapAlloc >> 10)}
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			r.children++
		}
	}
	return r
}

// TestSoak runs turns while the server is killed, the endpoint fails and the user cancels.
func TestSoak(t *testing.T) {
	turns := 300
	if os.Getenv("SOAK") == "full" {
		turns = 10_000
	}
	var breaking atomic.Int32
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		delta := `{"content":"an answer"}`
		switch how := breaking.Swap(0); {
		case how == 1:
			http.Error(w, `{"error":{"message":"no"}}`, http.StatusBadRequest)
			return
		case how == 2:
			fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{\"content\":\"cut\"}}]}\n\n")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		case len(request) > 30_000:
			http.Error(w, `{"error":{"message":"maximum context length"}}`, http.StatusBadRequest)
			return
		case gjson.GetBytes(request, "messages.@reverse.0.content").Str == "go":
			delta = `{"tool_calls":[{"index":0,"function":{"name":"look","arguments":"{}"}}]}`
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", delta)
	}))
	defer endpoint.Close()
	t.Setenv("AGENTCHAT_HOME", t.TempDir())
	var pid atomic.Int64
	env, err := LoadEnv("test", func(e trace.Event) {
		var found int64
		if _, err := fmt.Sscanf(e.Text, "pid %d", &found); e.Type == trace.ToolResult && err == nil {
			pid.Store(found)
		}
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var options Options
	options.Model.Settings.BaseURL, options.Model.Settings.Name, options.Model.MaxSteps, options.Model.ResultBudget = endpoint.URL, "m", 5, budget.DefaultResult
	options.Servers.MCP = []string{fmt.Sprintf("SOAK_SERVER=1 %q -test.run=^TestSoakServer$", os.Args[0])}
	host, session, err := Open(t.Context(), env, options)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	defer host.Close()

	// settled runs undisturbed turns until one has used the server, and measures.
	settled := func() resources {
		breaking.Store(0)
		pid.Store(0)
		for try := 0; session.Send(t.Context(), Input{Text: "go"}) != nil || pid.Load() == 0; try++ {
			if try == 3 {
				t.Fatal("the chat did not recover")
			}
		}
		return measure()
	}
	random := rand.New(rand.NewPCG(1, 2))
	var before resources
	for turn := range turns {
		if turn == turns/10 {
			before = settled()
		}
		ctx, cancel := context.WithCancel(t.Context())
		var disturbance func()
		switch n := random.IntN(40); {
		case n == 0 && pid.Load() != 0:
			server := int(pid.Swap(0))
			disturbance = func() { _ = syscall.Kill(server, syscall.SIGKILL) }
		case n < 5:
			disturbance = cancel
		default:
			disturbance = func() { breaking.Store(int32(n % 10)) }
		}
		disturbed := make(chan struct{})
		time.AfterFunc(time.Duration(random.IntN(1000))*time.Microsecond, func() { disturbance(); close(disturbed) })
		_ = session.Send(ctx, Input{Text: "go"})
		<-disturbed
		cancel()
	}

	leaks := func(after resources) bool {
		return after.goroutines > before.goroutines+3 || after.descriptors > before.descriptors+2 || after.children > before.children || after.heapKB > before.heapKB+1024
	}
	after := settled()
	for deadline := time.Now().Add(20 * time.Second); leaks(after) && time.Now().Before(deadline); after = measure() {
		time.Sleep(50 * time.Millisecond) // what is closing may take a moment
	}
	if t.Logf("%d turns: before %+v, after %+v", turns, before, after); leaks(after) {
		t.Error("something leaks")
	}
}
