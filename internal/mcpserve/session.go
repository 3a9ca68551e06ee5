package mcpserve

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// A session is one client on stdio, or one of its listen requests, as the library sees it.
type session struct {
	id            string
	notifications chan mcp.JSONRPCNotification
	initialized   atomic.Bool
}

func newSession() *session {
	return &session{id: rand.Text(), notifications: make(chan mcp.JSONRPCNotification, backlog)}
}

func (s *session) SessionID() string                                   { return s.id }
func (s *session) Initialize()                                         { s.initialized.Store(true) }
func (s *session) Initialized() bool                                   { return s.initialized.Load() }
func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }

// A subscriber is a session that takes resources/subscribe, the older revisions' way to subscribe.
type subscriber struct {
	*session
	watcher   *watcher
	subscribe func(uri string) error
}

var _ server.SessionWithResourceSubscriptionsErr = subscriber{}

func newSubscriber(ctx context.Context, s *Server) subscriber {
	client := newSession()
	w := newWatcher()
	return subscriber{client, w, s.subscribeFunc(ctx, w, client.notifications, nil)}
}

func (s subscriber) SubscribeToResourceErr(uri string) error { return s.subscribe(uri) }
func (s subscriber) SubscribeToResource(uri string)          { _ = s.SubscribeToResourceErr(uri) }
func (s subscriber) UnsubscribeFromResource(uri string)      { s.watcher.remove(uri) }
func (s subscriber) SubscribedResources() []string           { return s.watcher.topics() }
func (s subscriber) IsSubscribedToResource(uri string) bool {
	return slices.Contains(s.watcher.topics(), uri)
}
