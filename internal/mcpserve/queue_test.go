package mcpserve

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

// A slowWriter is a server on stdio whose one tool writes, and does not return until it is released or cancelled.
type slowWriter struct {
	input   *io.PipeWriter
	release chan struct{}
	stop    context.CancelFunc

	mu       sync.Mutex
	started  []int64 // the ids of the writes
	answered []int64
}

func startSlowWriter(t *testing.T) *slowWriter { return startWriter(t, false) }

func startWriter(t *testing.T, saysSlow bool) *slowWriter {
	w := &slowWriter{release: make(chan struct{})}
	record := func(list *[]int64, object []byte) {
		w.mu.Lock()
		defer w.mu.Unlock()
		*list = append(*list, gjson.GetBytes(object, "id").Int())
	}
	tool := &tools.Tool{Name: "write", Slow: saysSlow, Schema: json.RawMessage(`{"type":"object"}`)}
	tool.Run = func(ctx context.Context, call tools.Call) tools.Result {
		record(&w.started, call.Args)
		select {
		case <-w.release:
		case <-ctx.Done():
		}
		return tools.Result{Text: "written"}
	}
	in, input := io.Pipe()
	output, out := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	w.input = input
	w.stop = stop
	t.Cleanup(func() { _ = input.Close() })
	go func() { out.CloseWithError(New("1", []*tools.Tool{tool}).Serve(ctx, in, out)) }()
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			record(&w.answered, lines.Bytes())
		}
	}()
	return w
}

func (w *slowWriter) send(lines ...string) { _, _ = io.WriteString(w.input, strings.Join(lines, "")) }

func (w *slowWriter) want(t *testing.T, started, answered []int64) {
	t.Helper()
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.started, started) || !slices.Equal(w.answered, answered) {
		t.Fatalf("started %v and answered %v, want %v and %v", w.started, w.answered, started, answered)
	}
}

func writeRequest(id int, text string) string {
	return request(id, "tools/call", fmt.Sprintf(`"name":"write","arguments":{"id":%d,"text":"%s"}`, id, text))
}

func TestOnlyAPingOvertakesASlowWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startSlowWriter(t)
		w.send(writeRequest(1, ""), writeRequest(2, ""), request(3, "tools/list", ""), request(4, "ping", ""))
		w.want(t, []int64{1}, []int64{4})
		close(w.release)
		w.want(t, []int64{1, 2}, []int64{4, 1, 2, 3})
	})
}

func TestAQueuedWriteThatIsCancelledDoesNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startSlowWriter(t)
		w.send(writeRequest(2, ""), writeRequest(1, ""), writeRequest(3, ""), cancelFirst)
		w.want(t, []int64{2}, nil)
		close(w.release)
		w.want(t, []int64{2, 3}, []int64{2, 3})
	})
}

func TestARunningWriteCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startSlowWriter(t)
		w.send(writeRequest(1, ""), request(2, "tools/list", ""))
		w.want(t, []int64{1}, nil)
		w.send(cancelFirst)
		w.want(t, []int64{1}, []int64{2})
	})
}

func TestQueuedWritesDoNotRunAfterAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startSlowWriter(t)
		w.send(writeRequest(1, ""), writeRequest(2, ""))
		w.want(t, []int64{1}, nil)
		w.stop()
		w.want(t, []int64{1}, nil)
	})
}

func TestAFullQueueStopsReadingAndLosesNothing(t *testing.T) {
	for name, c := range map[string]struct{ fit, size int }{
		"by count": {maxQueued, 0},
		"by bytes": {3, maxQueuedBytes / 4},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := startSlowWriter(t)
				w.send(writeRequest(0, ""))
				ids := []int64{0}
				for id := range c.fit + 2 {
					ids = append(ids, int64(id+1))
				}
				var read atomic.Int64
				go func() {
					for _, id := range ids[1:] {
						w.send(writeRequest(int(id), strings.Repeat("x", c.size)))
						read.Add(1)
					}
				}()
				w.want(t, []int64{0}, nil)
				if got := int(read.Load()); got != c.fit+1 {
					t.Errorf("%d requests were read, want the %d that fit and one that waits for room", got, c.fit)
				}
				close(w.release)
				w.want(t, ids, ids)
			})
		})
	}
}

func TestASlowToolIsOvertakenAndAnswersACancellationIfAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWriter(t, true)
		w.send(writeRequest(1, ""), request(2, "tools/list", ""))
		w.want(t, []int64{1}, nil)
		time.Sleep(headStart)
		w.want(t, []int64{1}, []int64{2})
		w.send(strings.Replace(cancelFirst, `"requestId"`, `"`+tools.AnswerKey+`":true,"requestId"`, 1))
		w.want(t, []int64{1}, []int64{2, 1})
	})
}
