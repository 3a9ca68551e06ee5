package chat

import "agentchat/internal/trace"

// A trial is the shortening that was done for a request which has not been answered yet.
// An error can look like an overflow and be something else, so none of it is saved before then.
type trial struct {
	before  snapshot
	window  window
	records []record
}

// beginTrial notes what Unfit goes back to.
func (c *Chat) beginTrial() {
	if c.trial == nil {
		c.trial = &trial{before: snapshot{c.view, c.summaryLen}, window: c.window}
	}
}

// try changes the view until the next commit keeps that, or Unfit takes it back.
func (c *Chat) try(r record) {
	c.beginTrial()
	c.apply(r)
	c.trial.records = append(c.trial.records, r)
}

func (c *Chat) keepTrial() {
	if c.trial == nil {
		return
	}
	for _, r := range c.trial.records {
		c.file.write(r)
	}
	c.trial = nil
}

// Unfit implements loop.History.
func (c *Chat) Unfit() {
	if c.trial == nil {
		return
	}
	if len(c.trial.records) > 0 {
		c.options.Events.Sayf(trace.Note, "the shorter request got no reply, so the chat stays as it was")
	}
	c.view = c.trial.before.view
	c.summaryLen = c.trial.before.summaryLen
	c.size = sizeOf(c.view)
	c.window = c.trial.window
	c.trial = nil
}
