package mcpbridge

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"agentchat/internal/oauth"
	"agentchat/internal/process"
	"agentchat/internal/store"
)

const (
	// probeWait is how long a local server may ignore the probe for the newest revision
	// before it is greeted the older way. A server that is only slow loses nothing by it.
	probeWait   = time.Second
	probeMemory = 7 * 24 * time.Hour
)

var errClosed = errors.New("the connection was closed")

// quiet is given to the library, which would otherwise log to stderr.
func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// A conn is one life of a server: from start and greeting to exit.
type conn struct {
	server *Server
	client *client.Client
	hello  *mcp.InitializeResult
	// probeErr is why the probe for the newest revision got no answer. The library does not say.
	probeErr error

	process      *process.Piped  // nil for a remote server
	cleanSandbox func()          // nil without a sandbox
	outbox       *outbox         // nil for a remote server
	pool         *http.Transport // nil for a local one

	life context.Context // ends, with the cause, when the conn is of no more use
	die  context.CancelCauseFunc

	modern    atomic.Bool // it speaks 2026-07-28 or later
	greeted   atomic.Bool
	inSession atomic.Bool // a remote server keeps state for us
	badTools  sync.Map    // definition → error, for tools whose header annotations are invalid

	busy      atomic.Int32          // requests in flight
	forgotten atomic.Bool           // the server no longer knows the session
	refusal   atomic.Pointer[error] // the last HTTP error, which the library does not always pass on

	closing  sync.Once
	graceful bool // it exited when its input ended

	unlisten context.CancelFunc // guarded by the server's turn
}

// A manner is one way to approach a server.
type manner struct{ legacy, sse bool }

// connect finds the transport and the revision that the server speaks.
func (s *Server) connect(ctx context.Context) (*conn, error) {
	if s.Spec.URL != "" {
		return s.connectRemote(ctx)
	}
	// Some older servers exit on the probe, and some ignore it. An empty file remembers that for a while.
	marker := filepath.Join(s.options.CacheDir, "no-probe", store.Digest(s.Spec.ID()))
	info, err := os.Stat(marker)
	remembered := err == nil && time.Since(info.ModTime()) < probeMemory
	began := time.Now()
	c, err := s.greet(ctx, manner{legacy: remembered})
	retried := err != nil && c != nil && c.process != nil && ctx.Err() == nil
	if retried {
		c, err = s.greet(ctx, manner{legacy: !remembered})
	}
	switch {
	case err != nil, s.options.CacheDir == "":
	case c.modern.Load() && remembered:
		_ = os.Remove(marker)
	case !c.modern.Load() && !remembered && (retried || time.Since(began) > probeWait):
		_ = store.Write(marker, nil) // only a saving of time
	}
	return c, err
}

// greet starts a conn. If that fails, the conn that it returns is closed.
func (s *Server) greet(ctx context.Context, how manner) (c *conn, err error) {
	c = &conn{server: s}
	c.life, c.die = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			err = c.abandon(ctx, err)
		}
	}()
	var wire transport.Interface
	options := s.clientOptions()
	switch {
	case s.dial != nil:
		wire = s.dial(c)
	case s.Spec.URL != "":
		wire, err = c.dialRemote(how.sse)
	default:
		wire, err = c.dialStdio()
		options = append(options, client.WithDiscoverTimeout(probeWait))
	}
	if err != nil {
		return c, err
	}
	if how.legacy {
		options = append(options, client.WithLegacyProtocolOnly()) //nolint:staticcheck // for the older revisions
	}
	c.client = client.NewClient(tap{wire, c}, options...)
	c.client.OnNotification(s.notified)
	defer context.AfterFunc(ctx, func() { c.die(context.Cause(ctx)) })()
	if err := c.client.Start(c.life); err != nil {
		return c, err
	}
	var request mcp.InitializeRequest
	request.Params.ClientInfo = mcp.Implementation{Name: "agentchat", Version: s.options.Version}
	c.hello, err = c.client.Initialize(c.life, request)
	if err != nil && errors.Is(c.probeErr, context.DeadlineExceeded) && c.life.Err() == nil {
		// A slow server of the newest revision gets the probe's answer out late, and then refuses the older greeting.
		if hello, again := c.client.Initialize(c.life, request); again == nil {
			c.hello = hello
			err = nil
		}
	}
	if _, refused := errors.AsType[*oauth.Challenge](c.probeErr); err != nil && refused {
		err = c.probeErr // the older greeting may have failed only for being older
	}
	c.greeted.Store(err == nil)
	c.inSession.Store(err == nil && (how.sse || c.client.GetSessionId() != ""))
	return c, err
}

// abandon closes a conn that could not be set up, and says why.
func (c *conn) abandon(ctx context.Context, err error) error {
	err = c.why(ctx, err)
	if c.process != nil {
		c.process.Stop() // it has no work to finish
	}
	c.close()
	if c.process != nil {
		return explainFailedStart(err, c.process.StderrTail(), c.server.Spec)
	}
	return err
}

// why returns the root of a request's failure: the caller's reason, the end of the conn, or err itself.
func (c *conn) why(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.life.Err() != nil {
		return context.Cause(c.life)
	}
	return plain(err)
}

func (c *conn) close() {
	c.closing.Do(func() {
		c.die(errClosed)
		if c.client != nil {
			_ = c.client.Close()
		}
		if c.process != nil {
			c.graceful = c.process.Close()
		}
		if c.cleanSandbox != nil {
			c.cleanSandbox()
		}
		if c.pool != nil {
			c.pool.CloseIdleConnections()
		}
	})
}

// closedWithin reports whether signal is closed before the time is up.
func closedWithin(limit time.Duration, signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	case <-time.After(limit):
		return false
	}
}
