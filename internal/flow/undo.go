package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
)

const undoPrefix = "undo:"

// settle records the user's word on the calls that were cut off, or that failed their expect.
func (r *run) settle() error {
	var verdicts []record
	for _, name := range r.Rerun {
		verdicts = append(verdicts, record{Type: failed, Call: name})
	}
	for _, word := range r.Skip {
		name, result, given := strings.Cut(word, "=")
		verdict := record{Type: done, Call: name, Result: rawjson.Encode(result)}
		id, _, _ := strings.Cut(name, "[")
		switch kept := r.journal.state(name); {
		case given && json.Valid([]byte(result)):
			verdict.Result = rawjson.Compact(result)
		case given:
		case kept.Type == started && r.flow.byID[id] != nil && r.flow.byID[id].read && !r.Undo:
			return fault.Usage(fmt.Errorf("the flow uses the result of %s, which was lost", name), "give it, as --skip '"+name+"=JSON'")
		default:
			verdict.Result = kept.Result
			verdict.Flagged = kept.Flagged
		}
		verdicts = append(verdicts, verdict)
	}
	for i, verdict := range verdicts {
		state := r.journal.state(verdict.Call).Type
		if state != started && state != rejected || slices.ContainsFunc(verdicts[:i], func(v record) bool { return v.Call == verdict.Call }) {
			return fault.Usage(fmt.Errorf("%s is not a call in doubt, or is named twice", verdict.Call), "--resume alone names those that need --rerun or --skip")
		}
	}
	for _, verdict := range verdicts {
		if err := r.journal.write(verdict, true); err != nil {
			return err
		}
	}
	return nil
}

// doubts returns the calls that the run cannot get past without the user's word.
func (r *run) doubts() []record {
	return slices.DeleteFunc(r.journal.inState(started, rejected), func(kept record) bool {
		return kept.Type == rejected && (r.Undo || r.journal.undoing) && !strings.HasPrefix(kept.Call, undoPrefix)
	})
}

func (r *run) stuck() bool { return len(r.doubts()) > 0 }

// effects returns the calls that have taken effect, in order, without the undos.
func (r *run) effects() []record {
	return slices.DeleteFunc(r.journal.inState(done, rejected), func(kept record) bool { return r.tasks[kept.Call] == nil })
}

// backward undoes what has taken effect, the latest first. It goes on past an undo that fails.
func (r *run) backward(ctx context.Context) {
	due := slices.DeleteFunc(r.effects(), func(kept record) bool {
		return r.tasks[kept.Call].step.undo == nil || r.journal.state(undoPrefix+kept.Call).Type == done
	})
	if !r.journal.undoing && (len(due) > 0 || r.Undo) {
		if err := r.journal.write(record{Type: typeUndoing}, true); err != nil {
			r.failures = append(r.failures, err)
			return
		}
	}
	left := len(due)
	for _, kept := range slices.Backward(due) {
		t := *r.tasks[kept.Call]
		t.scope = t.scope.after(t.step.id, r.scope.values.decode(kept.Result))
		if _, err := r.perform(ctx, ctx, undoPrefix+t.name, t.step.undo, &t); err == nil {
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

// ErrUndone is wrapped by the error of a run that was given up at the user's wish, and wholly undone.
var ErrUndone = errors.New("the run was given up")

// report returns the error of a run that did not succeed: why, what became of each step, and the way on.
func (r *run) report(ctx context.Context) error {
	cause := errors.Join(r.failures...)
	switch {
	case ctx.Err() != nil:
		cause = errors.New("the run was interrupted")
	case cause != nil:
	case r.stuck():
		cause = errors.New("the run cannot go on without your word")
	case r.Undo:
		cause = ErrUndone
	default:
		cause = errors.New("the run had failed, so it was only being undone")
	}
	var finished, undone, notUndone, standing, unknown, skipped, notRun []string
	for _, kept := range r.effects() {
		s := r.tasks[kept.Call].step
		finished = append(finished, kept.Call)
		switch {
		case r.journal.state(undoPrefix+kept.Call).Type == done:
			undone = append(undone, kept.Call)
		case s.undo != nil && r.journal.undoing:
			notUndone = append(notUndone, kept.Call)
		case s.undo == nil && r.writes(s):
			standing = append(standing, kept.Call)
		}
	}
	slices.Reverse(undone)
	for _, kept := range r.journal.inState(started) {
		unknown = append(unknown, kept.Call)
	}
	for _, s := range r.flow.steps {
		if p := r.of(s); p.finished && p.skipped {
			skipped = append(skipped, s.id)
		} else if p.waiting > 0 || len(p.tasks) > 0 && len(p.queue) == len(p.tasks) && r.journal.state(p.tasks[0].name).Type == "" {
			notRun = append(notRun, s.id)
		}
	}
	text := section("done", finished) + section("undone", undone) + section("could not be undone", notUndone) +
		section("still in effect, with no undo", standing) + section("cut off, outcome unknown", unknown) + section("skipped", skipped) + section("not run", notRun)
	return fault.WithHint(fmt.Errorf("%w%s", cause, text), r.nextStep(len(finished) > 0))
}

func (r *run) writes(s *step) bool {
	if s.tool == nil {
		return true
	}
	tool, err := r.Table.Find(s.tool.Text)
	return err != nil || !tool.ReadOnly
}

func section(title string, names []string) string {
	const most = 100
	if len(names) == 0 {
		return ""
	} else if len(names) > most {
		names = append(names[:most:most], "and "+textutil.Count(len(names)-most, "other"))
	}
	return "\n" + title + ": " + strings.Join(names, ", ")
}

func (r *run) nextStep(anyDone bool) string {
	if doubts := r.doubts(); len(doubts) > 0 {
		name := doubts[0].Call
		if strings.Contains(name, "[") {
			name = "'" + name + "'"
		}
		if doubts[0].Type == rejected {
			return fmt.Sprintf("%s ran and failed its expect; add --resume --skip %[1]s to accept its result, or --resume --rerun %[1]s to send it again", name)
		}
		return fmt.Sprintf("see whether %s took effect; if it did, add --resume --skip %[1]s, and if not, --resume --rerun %[1]s", name)
	}
	switch {
	case r.journal.ended:
		return ""
	case r.journal.undoing:
		return "--resume tries the remaining undos again"
	case anyDone:
		return "--resume goes on without repeating what is done; --resume --undo gives the run up"
	}
	return ""
}
