package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
)

// ErrUndone is wrapped by the error of a run that was given up at the user's wish, and wholly undone.
var ErrUndone = errors.New("the run was given up")

// report returns the error of a run that did not succeed: why, what became of each step, and the way on.
func (r *run) report(ctx context.Context) error {
	cause := errors.Join(r.failures...)
	switch {
	case ctx.Err() != nil:
		cause = errors.New("the run was interrupted")
	case cause != nil:
	case r.needsDecision():
		cause = errors.New("the run cannot go on without your word")
	case r.options.Undo:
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
		case s.undo == nil && accessOf(s, r.options.Table).writes:
			standing = append(standing, kept.Call)
		}
	}
	slices.Reverse(undone)
	for _, kept := range r.journal.inState(started) {
		unknown = append(unknown, kept.Call)
	}
	for _, s := range r.flow.steps {
		p := r.progressOf(s)
		allQueued := len(p.tasks) > 0 && len(p.queue) == len(p.tasks)
		switch {
		case p.finished && p.skipped:
			skipped = append(skipped, s.id)
		case p.waiting > 0, allQueued && r.journal.state(p.tasks[0].name).Type == "":
			notRun = append(notRun, s.id)
		}
	}
	text := section("done", finished) + section("undone", undone) + section("could not be undone", notUndone) +
		section("still in effect, with no undo", standing) + section("cut off, outcome unknown", unknown) +
		section("skipped", skipped) + section("not run", notRun)
	return fault.WithHint(fmt.Errorf("%w%s", cause, text), r.nextStep(len(finished) > 0))
}

func section(title string, names []string) string {
	const most = 100
	if len(names) == 0 {
		return ""
	}
	if len(names) > most {
		names = append(names[:most:most], "and "+textutil.Count(len(names)-most, "other"))
	}
	return "\n" + title + ": " + strings.Join(names, ", ")
}

func (r *run) nextStep(anyDone bool) string {
	if undecided := r.undecided(); len(undecided) > 0 {
		name := undecided[0].Call
		if strings.Contains(name, "[") {
			name = "'" + name + "'"
		}
		if undecided[0].Type == rejected {
			return fmt.Sprintf("%s ran and failed its expect; add --resume --skip %[1]s to accept its result, "+
				"or --resume --rerun %[1]s to send it again", name)
		}
		return fmt.Sprintf("see whether %s took effect; if it did, add --resume --skip %[1]s, "+
			"and if not, --resume --rerun %[1]s", name)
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
