package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
	"agentchat/internal/timeout"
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

// perform makes the call of a, which is t's step or its undo, as often as it may. ctx ends everything;
// patience ends all but a write that has been sent.
func (r *run) perform(ctx, patience context.Context, name string, a *action, t *task) (any, error) {
	payload, err := r.flow.render(a.payload(), t.scope.fill)
	if err != nil {
		return nil, err
	}
	c := call{name: name, action: a, task: t, writes: true, timeout: a.timeout} // a model may call any tool
	c.send = func(ctx context.Context) tools.Result { return r.Prompt(ctx, name, textOf(payload)) }
	if a.tool != nil {
		tool, err := r.Table.Find(a.tool.Text)
		if err != nil {
			return nil, err
		} else if !gjson.ParseBytes(payload).IsObject() {
			return nil, fmt.Errorf("line %d: args needs a map, and got %s", a.args.Line, textutil.Brief(string(payload), 100))
		}
		c.writes = !tool.ReadOnly
		c.timeout = cmp.Or(a.timeout, r.Timeout)
		c.send = func(ctx context.Context) tools.Result { return r.Call(ctx, name, tool, payload) }
	}
	if !c.writes {
		ctx = patience
	}
	for try, wait := 0, firstWait; patience.Err() == nil; try, wait = try+1, min(2*wait, lastWait) {
		value, again, err := r.try(ctx, c)
		switch {
		case err != nil && again && ctx.Err() != nil:
			return nil, errStopped
		case err == nil || !again || try == a.retries:
			return value, err
		}
		r.Events(trace.Event{Type: trace.Warning, ID: name,
			Text: fmt.Sprintf("%s: %s; retry %d of %d in %s", name, textutil.Brief(err.Error(), 200), try+1, a.retries, cmp.Or(a.wait, wait))})
		select {
		case <-time.After(cmp.Or(a.wait, wait)):
		case <-patience.Done():
		}
	}
	return nil, errStopped
}

// A call is an action with its arguments filled in.
type call struct {
	*action
	name    string
	task    *task
	writes  bool
	timeout time.Duration
	send    func(context.Context) tools.Result
}

// try sends c once. If that fails, again says whether another try is both safe and of use.
func (r *run) try(ctx context.Context, c call) (value any, again bool, err error) {
	if c.writes {
		if err := r.journal.write(record{Type: started, Call: c.name}, true); err != nil {
			_ = r.journal.write(record{Type: failed, Call: c.name}, false) // if the disk recovers, it says that nothing was sent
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
		} else if c.writes {
			if lost := r.journal.write(record{Type: failed, Call: c.name}, false); lost != nil {
				return nil, false, lost
			}
		}
		return nil, result.Outcome != tools.NotSent, err
	}

	kept := record{Type: done, Call: c.name, Result: DataOf(result), Flagged: result.Caution != ""}
	value = r.scope.values.decode(kept.Result)
	err = c.meets(value, kept.Result)
	if err != nil && !c.writes {
		return nil, true, err
	} else if err != nil {
		kept.Type = rejected
	}
	return value, false, cmp.Or(r.journal.write(kept, c.writes), err)
}

// meets holds a result to c's expect.
func (c call) meets(value any, raw json.RawMessage) error {
	s := c.task.scope
	if c.action == &c.task.step.action {
		s = s.after(c.task.step.id, value)
	}
	s.result = value
	for _, e := range c.expect {
		if holds, err := s.holds(e); err != nil {
			return err
		} else if !holds {
			return fmt.Errorf("line %d: expected %s, and the result is %s", e.line, textutil.Brief(e.source, 200), textutil.Brief(string(raw), 300))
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
