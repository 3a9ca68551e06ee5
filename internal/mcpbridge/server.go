package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge/oauth"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	slowStartNotice = 5 * time.Second // before the user is told that a start is slow
	maxNoise        = 20              // stray stdout lines that are kept and logged
)

var errDisabled = errors.New("it is disabled")

// A Server is one entry of the user's list. It outlives its connections.
type Server struct {
	Spec    serverspec.Spec
	options *Options
	life    context.Context                 // the bridge's
	dial    func(*conn) transport.Interface // replaces the process or the URL, for a server in memory

	changeLock chan struct{} // held while the connection or the lists are being changed
	stale      atomic.Uint32 // the kinds of list that the server said have changed
	expiry     listExpiry
	calls      callTable
	tasks      sync.Map // the id of each task that is being followed → its channel for changes

	warnedOfEncoding atomic.Bool
	forms            formSchemas

	questions  *questionQueue // the bridge's
	secrets    redact.Redactor
	urlSecrets redact.Redactor // hidden in errors and logs, but not in data
	login      *oauth.Client

	mu      sync.Mutex
	name    string
	prefix  string // of its tools' names
	conn    *conn
	lists   rawLists
	listing *Listing
	cached  *snapshot // what a sleeping server offers, until it has its name
	unnamed *Listing  // likewise, with no tools yet
	status  Status
	watched map[string]resourceWatch // by URI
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

// Name returns the server's name in this chat or, until that is settled, its command or URL.
func (s *Server) Name() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := cmp.Or(s.name, s.Spec.Name)
	if name == "" {
		return textutil.Brief(s.Spec.Label(), 120)
	}
	return name
}

// Status reports on the server without waiting for it.
func (s *Server) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	if status.State == Running && s.conn.life.Err() != nil {
		status.State = Stopped
		status.Err = context.Cause(s.conn.life)
	}
	return status
}

// Listing returns what the server last offered, or nil if it is not in use.
func (s *Server) Listing() *Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing
}

// exclusively runs work while nothing else changes the server.
func (s *Server) exclusively(ctx context.Context, work func() error) error {
	select {
	case s.changeLock <- struct{}{}:
		defer func() { <-s.changeLock }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// start replaces the connection, if there is one, and reads the server's lists.
func (s *Server) start(ctx context.Context) error {
	s.stop()
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	began := time.Now()
	c, lists, err := s.openOrLogIn(ctx)
	err = s.Spec.HideError(err)
	s.mu.Lock()
	s.conn = c
	if err == nil {
		s.lists = lists
		s.status.State = Running
		s.status.Err = nil
		s.status.StartTime = time.Since(began)
		s.publish()
		context.AfterFunc(c.life, c.close) // what is left of a dead server does not wait for the next call
	} else {
		s.status.State = Failed
		s.status.Err = err
	}
	s.mu.Unlock()
	if err != nil {
		return fmt.Errorf("the server %s did not start: %w", s.Name(), err)
	}
	s.subscribe(ctx, c, s.watchedURIs())
	return nil
}

// whileOpen returns a context that also ends when the bridge is closed.
func (s *Server) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(s.life, cancel)
	return ctx, func() {
		unlink()
		cancel()
	}
}

func (s *Server) open(ctx context.Context) (*conn, rawLists, error) {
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
	s.warnedOfEncoding.Store(false)
	c, err := s.connect(ctx)
	if err != nil {
		return nil, rawLists{}, err
	}
	s.stale.Store(0)
	lists, err := c.list(ctx, rawLists{}, allLists)
	if err != nil {
		return nil, rawLists{}, c.closeAfterFailure(ctx, err)
	}
	return c, lists, nil
}

// stop closes the connection, and reports whether the server left by itself once its input ended.
func (s *Server) stop() (graceful bool) {
	s.mu.Lock()
	c := s.conn
	s.mu.Unlock()
	if c == nil {
		return true
	}
	c.close()
	return c.graceful || c.process == nil
}

// current returns a live connection and lists that are up to date. A dead server is restarted.
func (s *Server) current(ctx context.Context, caller *tools.Caller) (c *conn, listing *Listing, err error) {
	err = s.exclusively(ctx, func() error {
		switch status := s.Status(); {
		case status.State == Disabled:
			return errDisabled
		case status.State != Running && s.conn == nil && s.Spec.OnDemand:
			s.eventsFor(caller).Sayf(trace.Note, "starting %s", s.Name())
			if err := s.start(ctx); err != nil {
				return err
			}
			if s.options.Woken != nil {
				s.options.Woken()
			}
		case status.State != Running:
			s.eventsFor(caller).Sayf(trace.Note, "reconnecting to %s", s.Name())
			if err := s.start(ctx); err != nil {
				return err
			}
		}
		s.refresh(ctx)
		c = s.conn
		listing = s.Listing()
		if c == nil {
			return s.Status().Err
		}
		return nil
	})
	return c, listing, err
}

// refresh reads again the lists that have changed. If that fails, the old ones stay.
func (s *Server) refresh(ctx context.Context) {
	if s.stale.Load() == 0 || s.Status().State != Running {
		return
	}
	limited, cancel := context.WithTimeout(ctx, s.options.ToolTimeout)
	defer cancel()
	kinds := s.stale.Swap(0)
	lists, err := s.conn.list(limited, s.lists, kinds)
	if ctx.Err() != nil {
		s.stale.Or(kinds)
		return
	}
	if isSessionExpired(err) {
		if err := s.start(ctx); err != nil {
			s.options.Events.Report(trace.Warning, err)
		}
		return
	}
	if err != nil {
		err = s.conn.rootCause(limited, err)
		s.options.Events.Sayf(trace.Warning,
			"%s may have changed its tools, but would not list them: %v", s.Name(), err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists = lists
	s.publish()
}

// Restart reconnects to the server, or enables it.
func (s *Server) Restart(ctx context.Context) error {
	return s.exclusively(ctx, func() error { return s.start(ctx) })
}

// Disable stops the server and withdraws what it offers.
// It reports whether the server left by itself once its input ended.
func (s *Server) Disable(ctx context.Context) (graceful bool, err error) {
	err = s.exclusively(ctx, func() error {
		graceful = s.stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.status.State = Disabled
		s.status.Err = nil
		s.listing = nil
		s.conn = nil
		return nil
	})
	return graceful, err
}

// noteNoise takes a line that the server wrote on stdout and should not have.
func (s *Server) noteNoise(line string) {
	s.mu.Lock()
	kept := len(s.status.Noise) < maxNoise
	if kept {
		s.status.Noise = append(s.status.Noise, line)
	}
	s.mu.Unlock()
	if kept {
		s.options.Events(trace.Event{Type: trace.Log, Origin: s.Name(), Text: "skipped on stdout: " + line})
	}
}

// publish makes a new Listing if the lists have changed, once the server has its name. The caller holds mu.
func (s *Server) publish() {
	if s.name != "" && s.conn == nil && s.status.State == Asleep && s.unnamed != nil {
		s.publishCached()
	}
	if s.name == "" || s.conn == nil {
		return
	}
	info := s.conn.info
	origin := tools.Server{
		Name: s.name, ID: s.Spec.ID(), OwnName: info.ServerInfo.Name, Instructions: info.Instructions,
		Environment: s.Spec.Environment(),
	}
	old := s.listing
	unchanged := old != nil && *old.Origin == origin && old.Protocol == info.ProtocolVersion &&
		old.lists.equal(s.lists)
	if unchanged && !old.fromCache {
		return
	}
	live := s.adapt(&origin, info.ProtocolVersion)
	// A server that wakes as it was cached keeps its tools, so that nothing is indexed again.
	if old == nil || !old.fromCache || old.Digest != live.Digest {
		s.listing = live
	}
}
