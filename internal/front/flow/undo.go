package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
)

const undoPrefix = "undo:"

// applyDecisions records what the user decided about the calls that were cut off, or that failed their expect.
func (r *run) applyDecisions() error {
	var decisions []record
	for _, name := range r.options.Rerun {
		decisions = append(decisions, record{Type: failed, Call: name})
	}
	for _, word := range r.options.Skip {
		name, result, given := strings.Cut(word, "=")
		decision := record{Type: done, Call: name, Result: rawjson.Encode(result)}
		id, _, _ := strings.Cut(name, "[")
		kept := r.journal.state(name)
		switch {
		case given && json.Valid([]byte(result)):
			decision.Result = rawjson.Compact(result)
		case given:
		case kept.Type == started && r.flow.byID[id] != nil && r.flow.byID[id].read && !r.options.Undo:
			err := fmt.Errorf("the flow uses the result of %s, which was lost", name)
			return fault.Usage(err, "give it, as --skip '"+name+"=JSON'")
		default:
			decision.Result = kept.Result
			decision.Flagged = kept.Flagged
		}
		decisions = append(decisions, decision)
	}
	for i, decision := range decisions {
		state := r.journal.state(decision.Call).Type
		undecided := state == started || state == rejected
		repeated := slices.ContainsFunc(decisions[:i], func(v record) bool { return v.Call == decision.Call })
		if !undecided || repeated {
			err := fmt.Errorf("%s is not a call in doubt, or is named twice", decision.Call)
			return fault.Usage(err, "--resume alone names those that need --rerun or --skip")
		}
	}
	for _, decision := range decisions {
		if err := r.journal.write(decision, true); err != nil {
			return err
		}
	}
	return nil
}

// undecided returns the calls that the run cannot get past until the user says --skip or --rerun.
func (r *run) undecided() []record {
	return slices.DeleteFunc(r.journal.inState(started, rejected), func(kept record) bool {
		undoing := r.options.Undo || r.journal.undoing
		return kept.Type == rejected && undoing && !strings.HasPrefix(kept.Call, undoPrefix)
	})
}

func (r *run) needsDecision() bool { return len(r.undecided()) > 0 }

// effects returns the calls that have taken effect, in order, without the undos.
func (r *run) effects() []record {
	isUndo := func(kept record) bool { return r.tasks[kept.Call] == nil }
	return slices.DeleteFunc(r.journal.inState(done, rejected), isUndo)
}

// backward undoes what has taken effect, the latest first. It goes on past an undo that fails.
func (r *run) backward(ctx context.Context) {
	due := slices.DeleteFunc(r.effects(), func(kept record) bool {
		return r.tasks[kept.Call].step.undo == nil || r.journal.state(undoPrefix+kept.Call).Type == done
	})
	if !r.journal.undoing && (len(due) > 0 || r.options.Undo) {
		if err := r.journal.write(record{Type: typeUndoing}, true); err != nil {
			r.failures = append(r.failures, err)
			return
		}
	}
	left := len(due)
	for _, kept := range slices.Backward(due) {
		t := *r.tasks[kept.Call]
		t.scope = t.scope.after(t.step.id, r.scope.values.decode(kept.Result))
		_, err := r.perform(ctx, ctx, undoPrefix+t.name, t.step.undo, &t)
		if err == nil {
			left--
			r.announce(t.name, "undone")
		} else if !errors.Is(err, errStopped) {
			r.fail(undoPrefix+t.name, err)
		}
	}
	if r.journal.undoing && left == 0 {
		r.journal.end()
	}
}
