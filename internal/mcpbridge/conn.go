package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"agentchat/internal/base/process"
	"agentchat/internal/base/store"
	"agentchat/internal/mcpbridge/oauth"
)

const (
	// probeWait is how long a local server may ignore the probe for the newest revision
	// before it is greeted the older way. A server that is only slow loses nothing by it.
	probeWait   = time.Second
	probeMemory = 7 * 24 * time.Hour
)

var errClosed = errors.New("the connection was closed")

// silentLogger is given to the library, which would otherwise log to stderr.
func silentLogger() *slog.Logger { return slog.New(slog.DiscardHandler) }

// A conn is one life of a server: from start and greeting to exit.
type conn struct {
	server *Server
	client *client.Client
	info   *mcp.InitializeResult
	// probeErr is why the probe for the newest revision got no answer. The library does not say.
	probeErr error
	// handleRequest is the library's way to answer what the server asks.
	handleRequest transport.RequestHandler

	process      *process.Piped  // nil for a remote server
	stderr       *stderrRelay    // nil for a remote server
	cleanSandbox func()          // nil without a sandbox
	outbox       *outbox         // nil for a remote server
	pool         *http.Transport // nil for a local one

	life context.Context // ends, with the cause, when the conn is of no more use
	fail context.CancelCauseFunc

	modern      atomic.Bool // it speaks 2026-07-28 or later
	initialized atomic.Bool
	logsAll     atomic.Bool // it has been asked for logs of every level
	inSession   atomic.Bool // a remote server keeps state for us
	badTools    sync.Map    // definition → error, for tools whose header annotations are invalid

	busy           atomic.Int32          // requests in flight
	sessionExpired atomic.Bool           // the server no longer knows the session
	refusal        atomic.Pointer[error] // the last HTTP error, which the library does not always pass on

	closing  sync.Once
	graceful bool // it exited when its input ended

	stopListening context.CancelFunc // guarded by the lifecycle's changeLock
}

// A protocolMode is one way to connect to a server.
type protocolMode struct {
	legacy bool // skip the probe for the newest revision
	sse    bool // use the transport of 2024-11-05
}

// A dialer makes a server's conns.
type dialer struct {
	server *Server
	dial   func(*conn) transport.Interface // replaces the process or the URL, for a server in memory

	prefersOlder atomic.Bool // a tool could not ask on the newest revision
	triedOlder   atomic.Bool
}

// connect finds the transport and the revision that the server speaks.
func (d *dialer) connect(ctx context.Context) (*conn, error) {
	s := d.server
	if s.protocol() != "" {
		return d.connectAt(ctx, s.protocol())
	}
	if d.prefersOlder.Load() {
		d.triedOlder.Store(true)
		if c, err := d.handshake(ctx, protocolMode{legacy: true}); err == nil {
			return c, nil
		}
		d.prefersOlder.Store(false)
	}
	if s.Spec.URL != "" {
		return d.connectRemote(ctx)
	}
	// Some older servers exit on the probe, and some ignore it. An empty file remembers that for a while.
	marker := filepath.Join(s.options.CacheDir, "no-probe", store.Digest(s.Spec.ID()))
	info, err := os.Stat(marker)
	remembered := err == nil && time.Since(info.ModTime()) < probeMemory
	began := time.Now()
	c, err := d.handshake(ctx, protocolMode{legacy: remembered})
	retried := err != nil && c != nil && c.process != nil && ctx.Err() == nil
	if retried {
		c, err = d.handshake(ctx, protocolMode{legacy: !remembered})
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

// handshake starts a conn. If that fails, the conn that it returns is closed.
func (d *dialer) handshake(ctx context.Context, mode protocolMode) (c *conn, err error) {
	s := d.server
	c = &conn{server: s}
	c.life, c.fail = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			err = c.closeAfterFailure(ctx, err)
		}
	}()
	var wire transport.Interface
	options := s.answerer.clientOptions()
	switch {
	case d.dial != nil:
		wire = d.dial(c)
	case s.Spec.URL != "":
		wire, err = c.dialRemote(mode.sse)
	default:
		wire, err = c.dialStdio()
		options = append(options, client.WithDiscoverTimeout(probeWait))
	}
	if err != nil {
		return c, err
	}
	if s.protocol() != "" {
		// There is nothing to fall back to, so only the start's own limit counts.
		options = append(options, client.WithDiscoverTimeout(math.MaxInt64))
	}
	if mode.legacy {
		options = append(options, client.WithLegacyProtocolOnly()) //nolint:staticcheck // for the older revisions
	}
	c.client = client.NewClient(interceptor{wire, c}, options...)
	c.client.OnNotification(s.onNotification)
	unlink := context.AfterFunc(ctx, func() { c.fail(context.Cause(ctx)) })
	defer unlink()
	if err := c.client.Start(c.life); err != nil {
		return c, err
	}
	var request mcp.InitializeRequest
	request.Params.ProtocolVersion = s.protocol()
	version := cmp.Or(s.options.Instance, s.options.Version)
	request.Params.ClientInfo = mcp.Implementation{Name: "agentchat", Version: version}
	c.info, err = c.client.Initialize(c.life, request)
	if err != nil && errors.Is(c.probeErr, context.DeadlineExceeded) && c.life.Err() == nil {
		// A slow server of the newest revision gets the probe's answer out late, and then refuses the older greeting.
		if info, again := c.client.Initialize(c.life, request); again == nil {
			c.info = info
			err = nil
		}
	}
	_, refused := errors.AsType[*oauth.Challenge](c.probeErr)
	if err != nil && refused {
		err = c.probeErr // the older greeting may have failed only for being older
	}
	if err == nil && c.modern.Load() {
		c.setLogLevel(ctx) // before the first request that should carry it
	}
	c.initialized.Store(err == nil)
	c.inSession.Store(err == nil && (mode.sse || c.client.GetSessionId() != ""))
	return c, err
}

// closeAfterFailure closes a conn that could not be set up, and says why.
func (c *conn) closeAfterFailure(ctx context.Context, err error) error {
	err = c.rootCause(ctx, err)
	if c.process != nil {
		c.process.Stop() // it has no work to finish
	}
	c.close()
	if c.process != nil {
		return explainFailedStart(err, c.process.StderrTail(), c.server.Spec)
	}
	return err
}

// rootCause returns the root of a request's failure: the caller's reason, the end of the conn, or err itself.
func (c *conn) rootCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.life.Err() != nil {
		return context.Cause(c.life)
	}
	return unwrapTransport(err)
}

func (c *conn) close() {
	c.closing.Do(func() {
		c.fail(errClosed)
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
