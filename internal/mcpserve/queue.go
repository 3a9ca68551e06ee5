package mcpserve

import (
	"context"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sync/semaphore"
)

// The most that may wait for its turn. Past either limit, the client's input is not read until there is room.
const (
	maxQueued      = 1024
	maxQueuedBytes = 2 * maxMessage
)

// A message is a request or notification from the client, from when it is read until it is answered.
type message struct {
	line   []byte
	id     string // as JSON; "" for a notification
	method mcp.MCPMethod
	ctx    context.Context
	cancel context.CancelFunc
	reply  replyFunc
}

// A replyFunc is called once for a message: with its answer, or with nil if it gets none.
type replyFunc func(mcp.JSONRPCMessage)

// A queue holds messages in the order that they came, and lets the client cancel those that are not yet answered.
type queue struct {
	waiting    chan *message
	room       *semaphore.Weighted // in bytes
	unanswered sync.Map            // from id to *message
}

func newQueue() *queue {
	return &queue{waiting: make(chan *message, maxQueued), room: semaphore.NewWeighted(maxQueuedBytes)}
}

// push waits for room, and drops m if its context ends first.
func (q *queue) push(m *message) {
	if err := q.room.Acquire(m.ctx, int64(len(m.line))); err != nil {
		return
	}
	if m.id != "" {
		q.unanswered.Store(m.id, m)
	}
	q.waiting <- m
}

// all yields the messages in order, until the queue is closed and empty.
func (q *queue) all(yield func(*message) bool) {
	for m := range q.waiting {
		q.room.Release(int64(len(m.line)))
		if !yield(m) {
			return
		}
	}
}

// cancel ends the context of the request with that id, whether it is waiting or running.
func (q *queue) cancel(id string) {
	if m, ok := q.unanswered.Load(id); ok {
		m.(*message).cancel()
	}
}

// forget is called once m needs no more work. The client may already have used its id again.
func (q *queue) forget(m *message) {
	q.unanswered.CompareAndDelete(m.id, m)
	m.cancel()
}

func (q *queue) close() { close(q.waiting) }
