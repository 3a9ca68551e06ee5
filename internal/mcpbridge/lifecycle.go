package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/mcpbridge/snapshot"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	slowStartNotice = 5 * time.Second // before the user is told that a start is slow
	maxNoise        = 20              // stray stdout lines that are kept and logged
)

var errDisabled = errors.New("it is disabled")

// A lifecycle starts, restarts and stops a server. Nothing else changes its connection or its State.
type lifecycle struct {
	server *Server
	// changeLock is held while the connection, the lists or the subscriptions are being changed.
	changeLock chan struct{}

	mu     sync.Mutex // guards what follows; conn is written under both locks, and so may be read under either
	conn   *conn
	status Status
}

// A State is where a server is in its life.
type State string

// The states of a server.
const (
	Starting State = "starting"
	Asleep   State = "asleep" // it starts at its first use
	Running  State = "running"
	Stopped  State = "stopped" // it restarts when it is called
	Failed   State = "failed"
	Disabled State = "disabled"
)

// Status is what is known about a server's health.
type Status struct {
	State     State
	Err       error
	StartTime time.Duration
	Noise     []string // stdout lines that were not protocol
}

// report does not wait for a start.
func (l *lifecycle) report() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := l.status
	if status.State == Running && l.conn.life.Err() != nil {
		status.State = Stopped
		status.Err = context.Cause(l.conn.life)
	}
	return status
}

// set records a new state, and the connection that goes with it.
func (l *lifecycle) set(state State, c *conn, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn = c
	l.status.State = state
	l.status.Err = err
}

// running returns the live connection, or nil. The caller holds changeLock.
func (l *lifecycle) running() *conn {
	if l.report().State != Running {
		return nil
	}
	return l.conn
}

// sleep puts off the start until the first use, if the cache has what the server offers.
func (l *lifecycle) sleep(reader *snapshot.Reader) bool {
	if !l.server.catalog.load(reader) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.State = Asleep
	return true
}

// exclusively runs work while nothing else changes the server.
func (l *lifecycle) exclusively(ctx context.Context, work func() error) error {
	select {
	case l.changeLock <- struct{}{}:
		defer func() { <-l.changeLock }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// start replaces the connection, if there is one, reads the server's lists, and resumes its subscriptions.
// The caller holds changeLock.
func (l *lifecycle) start(ctx context.Context) error {
	s := l.server
	l.stop()
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	began := time.Now()
	c, lists, err := l.openOrLogIn(ctx)
	err = s.Spec.HideError(err)
	s.catalog.set(c, lists)
	if err != nil {
		l.set(Failed, nil, err)
		return fmt.Errorf("the server %s did not start: %w", s.Name(), err)
	}
	l.mu.Lock()
	l.status.StartTime = time.Since(began)
	l.mu.Unlock()
	l.set(Running, c, nil)
	context.AfterFunc(c.life, c.close) // what is left of a dead server does not wait for the next call
	s.subscriptions.subscribe(ctx, c, s.subscriptions.watchedURIs())
	return nil
}

func (l *lifecycle) open(ctx context.Context) (*conn, rawLists, error) {
	s := l.server
	if err := cmp.Or(s.Spec.Problem, s.life.Err(), ctx.Err()); err != nil {
		return nil, rawLists{}, err
	}
	limit := cmp.Or(s.Spec.StartTimeout, s.options.StartTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fault.WithHint(fmt.Errorf("it did not answer within %s", limit),
		"check that it is an MCP server, or raise --start-timeout"))
	defer cancel()
	notice := time.AfterFunc(slowStartNotice, func() {
		s.options.Events.Sayf(trace.Note,
			"still waiting for %s, for up to %s; a first npx or uvx start downloads the server", s.Name(), limit)
	})
	defer notice.Stop()
	if isRetry(ctx) {
		notice.Stop()
	}
	s.tap.warnedOfEncoding.Store(false)
	c, err := s.dialer.connect(ctx)
	if err != nil {
		return nil, rawLists{}, err
	}
	s.catalog.stale.Store(0)
	lists, err := c.list(ctx, rawLists{}, allLists)
	if err != nil {
		return nil, rawLists{}, c.closeAfterFailure(ctx, err)
	}
	return c, lists, nil
}

// stop closes the connection, and reports whether the server left by itself once its input ended.
func (l *lifecycle) stop() (graceful bool) {
	c := l.conn
	if c == nil {
		return true
	}
	c.close()
	return c.graceful || c.process == nil
}

// current returns a live connection and lists that are up to date. A dead server is restarted.
func (l *lifecycle) current(ctx context.Context, caller *tools.Caller) (c *conn, listing *Listing, err error) {
	err = l.exclusively(ctx, func() error {
		if err := l.revive(ctx, caller); err != nil {
			return err
		}
		l.refresh(ctx)
		c = l.conn
		listing = l.server.Listing()
		if c == nil {
			return l.report().Err
		}
		return nil
	})
	return c, listing, err
}

// revive starts a server that sleeps, has stopped or has failed. The caller holds changeLock.
func (l *lifecycle) revive(ctx context.Context, caller *tools.Caller) error {
	s := l.server
	switch state := l.report().State; {
	case state == Running:
		return nil
	case state == Disabled:
		return errDisabled
	case l.conn != nil || !s.Spec.OnDemand:
		s.eventsFor(caller).Sayf(trace.Note, "reconnecting to %s", s.Name())
		return l.start(ctx)
	}
	s.eventsFor(caller).Sayf(trace.Note, "starting %s", s.Name())
	err := l.start(ctx)
	if err == nil && s.options.Woken != nil {
		s.options.Woken()
	}
	return err
}

// refresh reads again the lists that have changed. The caller holds changeLock.
func (l *lifecycle) refresh(ctx context.Context) {
	s := l.server
	if s.catalog.stale.Load() == 0 || l.running() == nil {
		return
	}
	err := s.catalog.reread(ctx, l.conn)
	if isSessionExpired(err) {
		err = l.start(ctx)
	}
	if err != nil {
		s.options.Events.Report(trace.Warning, err)
	}
}

// refreshInTurn is refresh for a caller without changeLock. If waiting ends first, the lists stay stale.
func (l *lifecycle) refreshInTurn(waiting, work context.Context) {
	_ = l.exclusively(waiting, func() error {
		l.refresh(work)
		return nil
	})
}

// noteNoise takes a line that the server wrote on stdout and should not have.
func (l *lifecycle) noteNoise(line string) {
	l.mu.Lock()
	kept := len(l.status.Noise) < maxNoise
	if kept {
		l.status.Noise = append(l.status.Noise, line)
	}
	l.mu.Unlock()
	if kept {
		s := l.server
		s.options.Events(trace.Event{Type: trace.Log, Origin: s.Name(), Text: "skipped on stdout: " + line})
	}
}
