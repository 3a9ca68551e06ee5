package mcpbridge

import (
	"cmp"
	"context"

	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge/oauth"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Server is one entry of the user's list. It outlives its connections.
// It has no lock of its own: each of its parts guards what it holds.
type Server struct {
	Spec    serverspec.Spec
	options *Options
	life    context.Context // ends with the bridge's, or when the server is removed
	end     context.CancelFunc

	secrets    redact.Redactor
	urlSecrets redact.Redactor // hidden in errors and logs, but not in data
	login      *oauth.Client

	lifecycle     lifecycle
	backoff       backoff
	dialer        dialer
	catalog       catalog
	subscriptions subscriptions
	requester     requester
	answerer      answerer
	tap           wireTap
}

func (b *Bridge) newServer(spec serverspec.Spec) *Server {
	s := &Server{Spec: spec, options: b.options}
	s.life, s.end = context.WithCancel(b.life)
	s.lifecycle = lifecycle{server: s, changeLock: make(chan struct{}, 1), status: Status{State: Starting}}
	s.dialer = dialer{server: s}
	s.catalog = catalog{server: s}
	s.subscriptions = subscriptions{server: s, watched: map[string]resourceWatch{}}
	s.requester = requester{server: s}
	s.answerer = answerer{server: s, queue: &b.questions}
	s.tap = wireTap{server: s}
	s.secrets.Add(redact.LogMark, spec.Secrets()...)
	s.urlSecrets.Add(redact.LogMark, spec.URLSecrets()...)
	s.useLogin(b.options.TokenDir)
	if spec.Disabled {
		s.lifecycle.set(Disabled, nil, nil)
	}
	return s
}

// Name returns the server's name in this chat or, until that is settled, its command or URL.
func (s *Server) Name() string {
	name, _ := s.catalog.names()
	name = cmp.Or(name, s.Spec.Name)
	if name == "" {
		return textutil.Brief(s.Spec.Label(), 120)
	}
	return name
}

// Status reports on the server without waiting for it.
func (s *Server) Status() Status { return s.lifecycle.report() }

// Listing returns what the server last offered, or nil if it is not in use.
func (s *Server) Listing() *Listing {
	s.catalog.mu.Lock()
	defer s.catalog.mu.Unlock()
	return s.catalog.listing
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

// Restart reconnects to the server, or enables it.
func (s *Server) Restart(ctx context.Context) error {
	s.backoff.interrupt()
	return s.lifecycle.exclusively(ctx, func() error { return s.lifecycle.start(ctx) })
}

// Disable stops the server and withdraws what it offers.
// It reports whether the server left by itself once its input ended.
func (s *Server) Disable(ctx context.Context) (graceful bool, err error) {
	s.backoff.interrupt()
	err = s.lifecycle.exclusively(ctx, func() error {
		graceful = s.lifecycle.stop()
		s.catalog.withdraw()
		s.lifecycle.set(Disabled, nil, nil)
		return nil
	})
	return graceful, err
}

// withDefaults returns a copy of caller, which may be nil, whose Events can be used.
func (s *Server) withDefaults(caller *tools.Caller) tools.Caller {
	var filled tools.Caller
	if caller != nil {
		filled = *caller
	}
	if filled.Events == nil {
		filled.Events = s.options.Events
	}
	return filled
}

func (s *Server) eventsFor(caller *tools.Caller) trace.Sink { return s.withDefaults(caller).Events }

// eventsOfCall returns where to say what a server has linked to no call: with its only Caller, if it has just one.
func (s *Server) eventsOfCall() trace.Sink {
	if calls, err := s.requester.calls.ofOneCaller(); err == nil {
		return s.eventsFor(calls[0].caller)
	}
	return s.options.Events
}
