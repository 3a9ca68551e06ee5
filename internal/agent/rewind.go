package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/agent/checkpoint"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
)

const (
	maxNamed  = 8       // files in one line
	maxDiffed = 4 << 20 // bytes of a file whose lines are compared
	maxListed = 40      // files that a question lists
)

// A Restoration is what a rewind or a redo did.
type Restoration struct {
	Turns      int
	Files      []string // that were restored
	Changed    []string // left alone, since someone else has changed them
	Unsaved    []string // left alone, since there is no copy
	Rebuild    []string // folders that are gone, and that a tool can make again
	Commits    []string // repositories that have moved on
	Tools      []string // whose calls may have done more than change these files
	Summarised bool     // a summary still tells of the turns
}

// ErrKept says that the user did not want the rewind after all.
var ErrKept = errors.New("nothing was taken back")

// Rewind takes back the last count turns: the files and the chat. A user who can be asked is shown the files first.
func (c *Conversation) Rewind(ctx context.Context, count int) (Restoration, error) {
	turns, err := c.Disk.lastTurns(ctx, count)
	if err != nil {
		return Restoration{}, err
	}
	return c.rewind(ctx, turns, "Take it back?")
}

func (c *Conversation) rewind(ctx context.Context, turns []int, prompt string) (Restoration, error) {
	d := c.Disk
	withDoubtful, err := d.confirm(ctx, turns, prompt)
	if err != nil {
		return Restoration{}, err
	}
	d.jobs.stop(ctx, c.scope, func(o origin) bool { return slices.Contains(turns, o.turn) })
	if err := d.settle(ctx); err != nil {
		return Restoration{}, err
	}
	defer d.resume(ctx)
	outcome, err := d.saved.Rewind(turns, withDoubtful)
	if err != nil {
		return Restoration{}, fault.WithHint(err, locale.InChat("mend that, and /rewind goes on from there", ""))
	}
	done := d.restoration(outcome, turns)
	done.Summarised = slices.ContainsFunc(turns, c.chat.IsSummarised)
	c.chat.Rewind(turns)
	if len(c.chat.Messages()) == 0 {
		c.Attachments.rearm()
	}
	return done, nil
}

// Redo takes back the latest rewind.
func (c *Conversation) Redo(ctx context.Context) (Restoration, error) {
	turns := c.chat.Rewound()
	if turns == nil {
		return Restoration{}, fault.WithHint(errors.New("there is nothing to redo"),
			"a rewind can be taken back until the next message")
	}
	if err := c.Disk.settle(ctx); err != nil {
		return Restoration{}, err
	}
	defer c.Disk.resume(ctx)
	outcome, err := c.Disk.saved.Redo(turns)
	if err != nil {
		return Restoration{}, fault.WithHint(err, locale.InChat("mend that, and /redo goes on from there", ""))
	}
	c.chat.Redo()
	return c.Disk.restoration(outcome, turns), nil
}

// Undo takes back the last turn of the chat. If that changed files, a user who can be asked may have them restored.
// Otherwise left names them.
func (c *Conversation) Undo(ctx context.Context) (restored *Restoration, left []string, _ error) {
	turns := []int{c.Disk.turn()}
	c.Disk.watchOn(ctx)
	sum, _ := c.Disk.saved.Sum(turns) // a store that cannot be opened must not keep the chat from being undone
	left = c.Disk.describe(sum.Changes)
	if left != nil && c.caller.Ask != nil && !c.chat.IsSummarised(turns[0]) {
		done, err := c.rewind(ctx, turns, "Restore these files too?")
		if !errors.Is(err, ErrKept) {
			return &done, nil, err
		}
	}
	if !c.chat.Undo() {
		return nil, nil, errors.New("there is nothing to undo")
	}
	if len(c.chat.Messages()) == 0 {
		c.Attachments.rearm()
	}
	return nil, left, nil
}

// watchOn records what the jobs have written so far, and goes on watching.
func (d *Disk) watchOn(ctx context.Context) {
	d.store()
	d.watch(ctx, true)
}

// resume watches the jobs that still run, from the files as a restoration has left them.
func (d *Disk) resume(ctx context.Context) {
	if len(d.jobs.running) > 0 {
		_ = d.saved.Refresh(ctx) // or else watch tries again, and reports it
		d.watch(ctx, true)
	}
}

// lastTurns counts the turns of the chat, and any after them that were undone without their files.
func (d *Disk) lastTurns(ctx context.Context, count int) ([]int, error) {
	d.watchOn(ctx)
	written, err := d.saved.Turns()
	if err != nil {
		return nil, fmt.Errorf("the saved files cannot be opened: %w", err)
	}
	counted := d.chat.Turns()
	for _, turn := range written {
		if turn > d.turn() {
			counted = append(counted, turn)
		}
	}
	switch {
	case len(counted) == 0:
		return nil, errors.New("there is nothing to rewind")
	case count > len(counted):
		err := fmt.Errorf("the chat has only %s", textutil.Count(len(counted), "turn"))
		return nil, fault.WithHint(err, fmt.Sprintf(locale.InChat("/rewind %d takes back all", "%d"), len(counted)))
	}
	first := counted[len(counted)-count]
	turns := slices.DeleteFunc(append(counted, written...), func(turn int) bool { return turn < first })
	slices.Sort(turns)
	return slices.Compact(turns), nil
}

// confirm shows the files, and asks. It reports whether to take back what may be the user's own.
func (d *Disk) confirm(ctx context.Context, turns []int, prompt string) (withDoubtful bool, _ error) {
	if d.caller.Ask == nil {
		return true, nil
	}
	outcome, err := d.saved.Preview(turns)
	if err != nil {
		return false, err
	}
	var sure, doubtful []checkpoint.Change
	for _, change := range outcome.Done {
		if change.Doubtful {
			doubtful = append(doubtful, change)
		} else {
			sure = append(sure, change)
		}
	}
	if sure != nil && !d.caller.Ask.Confirm(ctx, "  "+d.listing(sure), prompt) {
		return false, errors.Join(ErrKept, ctx.Err())
	}
	if doubtful == nil {
		return true, nil
	}
	text := locale.T("These changed between turns while a job ran, so the changes may be yours:")
	withDoubtful = d.caller.Ask.Confirm(ctx, text+"\n"+d.listing(doubtful), "Take them back too?")
	return withDoubtful, ctx.Err()
}

// listing says what restoring would do to each file. A question indents all its lines but the first.
func (d *Disk) listing(changes []checkpoint.Change) string {
	var lines []string
	shown := topmost(changes)
	for _, change := range shown[:min(len(shown), maxListed)] {
		format := locale.T("restore %s")
		switch {
		case change.After.Kind == checkpoint.Absent:
			format = locale.T("remove %s")
		case change.Before.Kind == checkpoint.Absent:
			format = locale.T("bring back %s")
		}
		lines = append(lines, fmt.Sprintf(format, d.nameOf(change)))
	}
	if more := len(shown) - maxListed; more > 0 {
		lines = append(lines, locale.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

func (d *Disk) restoration(outcome checkpoint.Outcome, turns []int) Restoration {
	short := func(paths []checkpoint.Name) (names []string) {
		for _, path := range paths {
			names = append(names, d.short(path))
		}
		return names
	}
	return Restoration{
		Turns:   len(turns),
		Files:   d.describe(outcome.Done),
		Changed: short(outcome.Changed),
		Unsaved: short(outcome.Unsaved),
		Rebuild: short(outcome.Rebuild),
		Commits: short(outcome.Commits),
		Tools:   outcome.Remarks,
	}
}
