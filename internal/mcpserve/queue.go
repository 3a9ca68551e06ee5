package mcpserve

import (
	"context"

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
	end    func() // called once it needs no more work
	reply  replyFunc
}

// A queue holds messages in the order that they came.
type queue struct {
	waiting chan *message
	room    *semaphore.Weighted // in bytes
}

func newQueue() *queue {
	return &queue{waiting: make(chan *message, maxQueued), room: semaphore.NewWeighted(maxQueuedBytes)}
}

// push waits for room, and drops m if its context ends first.
func (q *queue) push(m *message) {
	if err := q.room.Acquire(m.ctx, int64(len(m.line))); err != nil {
		m.end()
		return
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

func (q *queue) close() { close(q.waiting) }
