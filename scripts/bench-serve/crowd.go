package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"agentchat/internal/base/store"
)

const (
	memorySamples = 10
	allowedGrowth = 1.1 // from the first half's peak to the second's
	mostFailures  = 100 // then the run ends, since each may have waited for a timeout
)

// A tally is what the clients of one run share.
type tally struct {
	pid, calls int
	mayRefuse  bool
	taken      atomic.Int64

	mu                  sync.Mutex
	done, failed, wrong int
	refused             int
	first               error
	sizes               []float64
}

// crowd has clients share out the calls, half of them on the newest revision. It fails if any call does,
// except that with trouble, which may be nil, a call may be answered with an error.
func (r rig) crowd(ctx context.Context, gateway []string, clients, calls int, trouble *churn) (err error) {
	// On the newest revision only a token tells one client from another.
	tokens := make([]string, clients)
	for i := range tokens {
		tokens[i] = rand.Text()
	}
	file := filepath.Join(r.dir, "tokens.txt")
	if err := store.Write(file, []byte(strings.Join(tokens, "\n"))); err != nil {
		return err
	}
	cmd := r.command(ctx, append(gateway, "--http", "0", "--token-file", file))
	url, err := listen(cmd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interrupt(cmd)) }()

	t := &tally{pid: cmd.Process.Pid, calls: calls, mayRefuse: trouble != nil}
	calling, done := context.WithCancel(ctx)
	defer done()
	var troubling errgroup.Group
	if trouble != nil {
		troubling.Go(func() error { return trouble.run(calling, t.pid) })
	}
	began := time.Now()
	group, running := errgroup.WithContext(ctx)
	for i, token := range tokens {
		client := newWebClient(url, i%2 == 0)
		client.header.Set("Authorization", "Bearer "+token)
		group.Go(func() error { return t.work(running, client) })
	}
	err = group.Wait()
	done()
	t.print(clients, time.Since(began))
	if trouble != nil {
		err = errors.Join(err, troubling.Wait(), trouble.report(t))
	}
	return errors.Join(t.first, err)
}

// work calls until none is left. Every client counts its ids from 1, so that they collide in the gateway.
func (t *tally) work(ctx context.Context, client *webClient) error {
	defer client.http.CloseIdleConnections()
	if err := client.greet(ctx); err != nil {
		return err
	}
	for {
		number := int(t.taken.Add(1))
		if number > t.calls {
			return nil
		}
		value := fmt.Sprint("call", number)
		answer, err := client.call(ctx, "echo", object{"value": value})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || gjson.GetBytes(answer, "error").Exists() {
			err = checkEcho(answer, client.id, value)
		}
		if err := t.count(err); err != nil {
			return err
		}
		if number%max(t.calls/memorySamples, 1) != 0 {
			continue
		}
		if err := t.sample(ctx); err != nil {
			return err
		}
	}
}

// count notes a call's outcome, and returns an error when the run should end.
func (t *tally) count(outcome error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done++
	if t.mayRefuse && errors.Is(outcome, errRefused) {
		t.refused++
		return nil
	}
	t.first = cmp.Or(t.first, outcome)
	if errors.Is(outcome, errWrongReply) {
		t.wrong++
	} else if outcome != nil {
		t.failed++
	}
	if t.failed+t.wrong >= mostFailures {
		return fmt.Errorf("gave up after %d bad calls", mostFailures)
	}
	return nil
}

func (t *tally) sample(ctx context.Context) error {
	size, err := memory(ctx, t.pid)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sizes = append(t.sizes, size)
	return nil
}

func (t *tally) print(clients int, took time.Duration) {
	fmt.Printf("\n%d HTTP clients: %d calls in %.1f s, %d lost, %d wrong replies. Target, none and none: %s.\n",
		clients, t.done, took.Seconds(), t.failed, t.wrong, verdict(t.first == nil && t.done == t.calls))
	half := len(t.sizes) / 2
	if half == 0 {
		return
	}
	growth := slices.Max(t.sizes[half:]) / slices.Max(t.sizes[:half])
	fmt.Printf("Memory at each tenth of the calls (MiB): %.1f\n", t.sizes)
	fmt.Printf("The second half's peak is %.2f times the first's. Target, at most %.2f: %s.\n",
		growth, allowedGrowth, verdict(growth <= allowedGrowth))
}
