package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	tasksExtension = "io.modelcontextprotocol/tasks"

	defaultPoll     = 500 * time.Millisecond
	minPoll         = 100 * time.Millisecond
	maxPoll         = 30 * time.Second
	maxPollFailures = 3 // in a row
)

// A task is a call that the server runs in the background.
type task struct {
	conn   *conn
	id     string
	events trace.Sink
	// extension is true for the form of 2026-07-28, whose state holds the questions and the result.
	// In that of 2025-11-25 both come through tasks/result.
	extension bool

	changed  chan struct{}  // the server has announced a new status
	fetched  chan taskReply // nil until tasks/result is sent
	answered map[string]bool
	shown    string // the last status that was reported
	ended    bool
}

type taskReply struct {
	result gjson.Result
	err    error
}

// callTool sends a call and returns its result, following the task if the server makes one of it.
func (c *conn) callTool(
	ctx context.Context, tool *tools.Tool, params mcp.CallToolParams, events trace.Sink,
) (gjson.Result, error) {
	sending := ctx
	if c.needsTask(tool) {
		params.Task = &mcp.TaskParams{}
		// Only its id can cancel a task, so the reply that holds it is worth a short wait.
		var stop func()
		sending, stop = lingering(ctx, cancelWait)
		defer stop()
	}
	reply, err := raw(sending, c.client.CallTool, mcp.CallToolRequest{Params: params})
	extension := reply.Get("resultType").Str == "task"
	state := reply
	switch {
	case err != nil:
		return reply, err
	case extension:
	case params.Task != nil && reply.Get("task").IsObject():
		state = reply.Get("task")
	default:
		return reply, nil
	}
	t := &task{
		conn:      c,
		id:        state.Get("taskId").Str,
		events:    events,
		extension: extension,
		changed:   make(chan struct{}, 1),
		answered:  map[string]bool{},
	}
	if t.id == "" {
		return gjson.Result{}, taskLost("the server started a task, but gave no taskId")
	}
	return t.follow(ctx, state)
}

// needsTask reports whether a server of 2025-11-25 runs tool only as a task. Since then the server decides by itself.
func (c *conn) needsTask(tool *tools.Tool) bool {
	required := gjson.GetBytes(tool.Definition, "execution.taskSupport").Str == "required"
	return required && !c.modern.Load() && c.info.Capabilities.Tasks != nil
}

// lingering returns a context that ends a little after ctx does.
func lingering(ctx context.Context, extra time.Duration) (_ context.Context, stop func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unlink := context.AfterFunc(ctx, func() { time.AfterFunc(extra, cancel) })
	return longer, func() {
		unlink()
		cancel()
	}
}

// taskLost returns an error that leaves the call's outcome unknown. It wraps
// no cause, since a lost session or login would have the call sent again.
func taskLost(format string, args ...any) error {
	return transport.NewError(fmt.Errorf(format, args...))
}

// follow polls until the task ends. A task that is left before its end is cancelled.
func (t *task) follow(ctx context.Context, state gjson.Result) (gjson.Result, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	t.conn.server.requester.tasks.Store(t.id, t.changed)
	defer t.conn.server.requester.tasks.Delete(t.id)
	defer t.cancelUnlessEnded()
	var err error
	if t.extension && state.Get("status").Str != "working" { // the first state need not hold the details
		state, err = t.poll(ctx)
	}
	for err == nil {
		t.report(ctx, state)
		switch status := state.Get("status").Str; status {
		case "completed", "failed", "cancelled":
			t.ended = true
			return t.result(ctx, state)
		case "input_required":
			if err := t.provideInput(ctx, state); err != nil {
				return gjson.Result{}, err
			}
		case "working":
		default:
			return gjson.Result{}, taskLost("the task has the unknown status %q", status)
		}
		if reply := t.wait(ctx, pollInterval(state)); reply != nil {
			t.ended = reply.err == nil
			return reply.result, t.lost(reply.err)
		}
		state, err = t.poll(ctx)
	}
	return gjson.Result{}, err
}

func pollInterval(state gjson.Result) time.Duration {
	millis := cmp.Or(state.Get("pollIntervalMs").Num, state.Get("pollInterval").Num)
	if millis <= 0 {
		return defaultPoll
	}
	return max(minPoll, time.Duration(min(millis, float64(maxPoll.Milliseconds())))*time.Millisecond)
}

// wait returns when the next poll is due, or with the reply to tasks/result if that comes first.
func (t *task) wait(ctx context.Context, interval time.Duration) *taskReply {
	closedWithin(minPoll, ctx.Done()) // however often the server announces changes
	select {
	case reply := <-t.fetched:
		return &reply
	case <-t.changed:
	case <-time.After(interval - minPoll):
	case <-ctx.Done():
	}
	return nil
}

// poll reads the task's state. The task outlives a request that fails on the way, so that is tried again.
func (t *task) poll(ctx context.Context) (gjson.Result, error) {
	for failures := 1; ; failures++ {
		state, err := t.send(ctx, "tasks/get", nil)
		_, onTheWay := errors.AsType[*transport.Error](err)
		switch {
		case err == nil:
			return state, nil
		case !onTheWay:
			return state, taskLost("the task has expired, or the server has lost it: %v", err)
		case isSessionExpired(err), failures == maxPollFailures, closedWithin(defaultPoll, ctx.Done()):
			return state, t.lost(err)
		}
	}
}

// lost explains a request about the task that failed on the way. Any other error stays as it is.
func (t *task) lost(err error) error {
	if _, onTheWay := errors.AsType[*transport.Error](err); !onTheWay {
		return err
	}
	if isSessionExpired(err) {
		t.conn.sessionExpired.Store(true)
	}
	return taskLost("the task was started, but could not be followed: %s", fault.Explain(unwrapTransport(err)))
}

func (t *task) report(ctx context.Context, state gjson.Result) {
	text := cmp.Or(state.Get("statusMessage").Str, "task "+state.Get("status").Str)
	if text != t.shown {
		t.shown = text
		timeout.Renew(ctx)
		t.events(trace.Event{Type: trace.Progress, Origin: t.conn.server.Name(), Text: text})
	}
}

// result returns what a task that has ended gives.
func (t *task) result(ctx context.Context, state gjson.Result) (gjson.Result, error) {
	status := state.Get("status").Str
	reason := state.Get("statusMessage").Str
	if status == "cancelled" {
		return gjson.Result{}, taskLost("the server cancelled the task: %s", cmp.Or(reason, "it gave no reason"))
	}
	if t.extension {
		if status == "completed" {
			return state.Get("result"), nil
		}
		reason = cmp.Or(state.Get("error.message").Str, reason, "the server gave no reason")
		return gjson.Result{}, fmt.Errorf("the task failed: %s", reason)
	}
	t.fetch(ctx)
	reply := <-t.fetched
	switch {
	case status == "completed", reply.err == nil && reply.result.Get("isError").Bool():
		return reply.result, t.lost(reply.err)
	case reply.err == nil:
		reason = cmp.Or(reason, reply.result.Get("content.0.text").Str, "the server gave no reason")
	case reason == "":
		reason = unwrapTransport(reply.err).Error()
	default:
		reason = fmt.Sprintf("%s (%v)", reason, unwrapTransport(reply.err))
	}
	return gjson.Result{}, fmt.Errorf("the task failed: %s", reason)
}

// fetch sends tasks/result, once. The server asks its questions meanwhile, and replies when the task ends.
func (t *task) fetch(ctx context.Context) {
	if t.fetched != nil {
		return
	}
	t.fetched = make(chan taskReply, 1)
	go func() {
		result, err := t.send(ctx, "tasks/result", nil)
		t.fetched <- taskReply{result, err}
	}()
}

func (t *task) cancelUnlessEnded() {
	if t.ended || t.conn.life.Err() != nil {
		return
	}
	ctx, stop := context.WithTimeout(t.conn.life, cancelWait)
	defer stop()
	_, _ = t.send(ctx, "tasks/cancel", nil) // the call is over either way
}

func (t *task) send(ctx context.Context, method string, responses json.RawMessage) (gjson.Result, error) {
	ctx = context.WithValue(ctx, taskRequestKey{}, taskRequest{method, t.id, responses})
	return raw(ctx, t.conn.client.GetTask, mcp.GetTaskRequest{Params: mcp.GetTaskParams{TaskId: t.id}})
}

// noteTaskChange has the task polled early.
func (r *requester) noteTaskChange(id string) {
	if changed, followed := r.tasks.Load(id); followed {
		select {
		case changed.(chan struct{}) <- struct{}{}:
		default:
		}
	}
}
