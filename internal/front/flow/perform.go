package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// The waits between tries double from the first to the last.
const (
	firstWait = 250 * time.Millisecond
	lastWait  = 10 * time.Second
)

// errStopped is the end of a call that was given up through no fault of its own, and had no effect.
var errStopped = errors.New("stopped")

func (a *action) payload() *rawjson.Node { return cmp.Or(a.prompt, a.args) }

// perform makes the call of a, which is t's step or its undo, as often as it may. When ctx ends, everything stops.
// When soft ends, everything stops but a write that has been sent.
func (r *run) perform(ctx, soft context.Context, name string, a *action, t *task) (any, error) {
	c, err := r.prepare(name, a, t)
	if err != nil {
		return nil, err
	}
	if !c.writes {
		ctx = soft
	}
	backoff := firstWait
	for attempt := 0; soft.Err() == nil; attempt++ {
		value, retryable, err := r.try(ctx, c)
		if err == nil || !retryable {
			return value, err
		}
		if ctx.Err() != nil {
			return nil, errStopped
		}
		if attempt == a.retries {
			return value, err
		}
		wait := cmp.Or(a.wait, backoff)
		backoff = min(2*backoff, lastWait)
		reason := textutil.Brief(err.Error(), 200)
		text := fmt.Sprintf("%s: %s; retry %d of %d in %s", name, reason, attempt+1, a.retries, wait)
		r.options.Events(trace.Event{Type: trace.Warning, ID: name, Text: text})
		select {
		case <-time.After(wait):
		case <-soft.Done():
		}
	}
	return nil, errStopped
}

// prepare fills in the templates of a, and finds its tool.
func (r *run) prepare(name string, a *action, t *task) (call, error) {
	payload, err := r.flow.render(a.payload(), t.scope.fill)
	if err != nil {
		return call{}, err
	}
	c := call{name: name, action: a, task: t, timeout: a.timeout}
	if a.tool == nil {
		c.writes = true // a model may call any tool
		c.send = func(ctx context.Context) tools.Result { return r.options.Prompt(ctx, name, textOf(payload)) }
		return c, nil
	}
	tool, err := r.options.Table.Find(a.tool.Text)
	if err != nil {
		return call{}, err
	}
	if !gjson.ParseBytes(payload).IsObject() {
		got := textutil.Brief(string(payload), 100)
		return call{}, fmt.Errorf("line %d: args needs a map, and got %s", a.args.Line, got)
	}
	c.writes = !tool.ReadOnly
	c.timeout = cmp.Or(a.timeout, r.options.Timeout)
	c.send = func(ctx context.Context) tools.Result { return r.options.Call(ctx, name, tool, payload) }
	return c, nil
}

// A call is an action with its arguments filled in.
type call struct {
	action  *action
	name    string
	task    *task
	writes  bool
	timeout time.Duration
	send    func(context.Context) tools.Result
}

// try sends c once. If that fails, retryable says whether another try is both safe and of use.
func (r *run) try(ctx context.Context, c call) (value any, retryable bool, err error) {
	if c.writes {
		if err := r.journal.write(record{Type: started, Call: c.name}, true); err != nil {
			// If the disk recovers, this says that nothing was sent.
			_ = r.journal.write(record{Type: failed, Call: c.name}, false)
			return nil, false, err
		}
	}
	result, timedOut := c.sendInTime(ctx)
	if result.Failed {
		result.Caution = ""
		err = errors.New(textutil.Clip(result.String(), 2000))
		if timedOut {
			err = fmt.Errorf("%s timed out after %s", c.action.name(), c.timeout)
		}
		if c.writes && result.Outcome == tools.Unknown {
			return nil, false, err
		}
		if c.writes {
			if err := r.journal.write(record{Type: failed, Call: c.name}, false); err != nil {
				return nil, false, err
			}
		}
		return nil, result.Outcome != tools.NotSent, err
	}

	kept := record{Type: done, Call: c.name, Result: DataOf(result), Flagged: result.Caution != ""}
	value = r.scope.values.decode(kept.Result)
	err = c.checkExpect(value, kept.Result)
	if err != nil && !c.writes {
		return nil, true, err
	}
	if err != nil {
		kept.Type = rejected
	}
	return value, false, cmp.Or(r.journal.write(kept, c.writes), err)
}

// checkExpect holds a result to c's expect.
func (c call) checkExpect(value any, raw json.RawMessage) error {
	s := c.task.scope
	if c.action == c.task.step.action {
		s = s.after(c.task.step.id, value)
	}
	s.result = value
	for _, e := range c.action.expect {
		holds, err := s.holds(e)
		if err != nil {
			return err
		}
		if !holds {
			expected := textutil.Brief(e.source, 200)
			got := textutil.Brief(string(raw), 300)
			return fmt.Errorf("line %d: expected %s, and the result is %s", e.line, expected, got)
		}
	}
	return nil
}

// sendInTime sends c under its timeout, if it has one.
func (c call) sendInTime(ctx context.Context) (_ tools.Result, timedOut bool) {
	if c.timeout == 0 {
		return c.send(ctx), false
	}
	limited, cancel := timeout.With(ctx, c.timeout, fmt.Errorf("timed out after %s", c.timeout))
	defer cancel()
	result := c.send(limited)
	return result, ctx.Err() == nil && limited.Err() != nil
}
