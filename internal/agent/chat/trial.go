package chat

import (
	"slices"

	"agentchat/internal/trace"
)

// A trial is the shortening that was done for a request which has not been answered yet.
// An error can look like an overflow and be something else, so none of it is saved before then.
type trial struct {
	before  snapshot
	window  window
	records []record
}

// beginTrial notes what Unfit goes back to.
func (f *fitter) beginTrial() {
	if f.trial == nil {
		f.trial = &trial{before: f.view.snapshot, window: f.window}
	}
}

// try changes the view until the next commit keeps that, or Unfit takes it back.
func (f *fitter) try(r record) {
	f.beginTrial()
	f.view.edit(r)
	f.trial.records = append(f.trial.records, r)
}

func (f *fitter) keepTrial() {
	if f.trial == nil {
		return
	}
	for _, r := range f.trial.records {
		f.save(r)
	}
	f.trial = nil
}

// Unfit implements loop.History.
func (f *fitter) Unfit() {
	if f.trial == nil {
		return
	}
	if slices.ContainsFunc(f.trial.records, record.isCut) {
		f.events.Sayf(trace.Note, "the shorter request got no reply, so the chat stays as it was")
	}
	f.view.restore(f.trial.before)
	f.window = f.trial.window
	f.trial = nil
}
