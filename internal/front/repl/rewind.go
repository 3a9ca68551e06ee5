package repl

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
)

// diskCommands show and take back what the model has changed in files.
type diskCommands struct {
	voice
	Conversation *agent.Conversation
}

func (c diskCommands) diff(ctx context.Context, _ string) error {
	files, err := c.Conversation.Disk.Diff(ctx)
	if err == nil && files == nil {
		c.say("this chat has changed no file")
	}
	for _, file := range files {
		c.screen.Print("%s\n%s", file.Name, c.screen.Marked(file.Lines))
	}
	return err
}

func (c diskCommands) rewind(ctx context.Context, args string) error {
	count, err := strconv.Atoi(args)
	if args == "" {
		count = 1
	} else if err != nil || count < 1 {
		return fault.WithHint(errors.New("write it as /rewind or /rewind N"), "N is how many turns to take back")
	}
	done, err := c.Conversation.Rewind(ctx, count)
	if errors.Is(err, agent.ErrKept) {
		c.note("nothing was taken back")
		return nil
	}
	if err == nil {
		c.note("took back %s; /redo brings that back", c.counted(done.Turns, "turn"))
		c.tell(done)
	}
	return err
}

func (c diskCommands) redo(ctx context.Context, _ string) error {
	done, err := c.Conversation.Redo(ctx)
	if err == nil {
		c.note("brought back %s", c.counted(done.Turns, "turn"))
		c.tell(done)
	}
	return err
}

func (c diskCommands) undo(ctx context.Context, _ string) error {
	restored, left, err := c.Conversation.Undo(ctx)
	switch {
	case err != nil:
	case restored != nil:
		c.note("took back %s; /redo brings that back", c.counted(1, "turn"))
		c.tell(*restored)
	case left != nil:
		c.note("took back the last turn; /rewind restores the files that it changed: %s", agent.BriefList(left))
	default:
		c.note("took back the last turn; what its tools did stays done")
	}
	return err
}

// tell names all that was left, since the user may have to see to it.
func (c diskCommands) tell(done agent.Restoration) {
	all := func(names []string) string { return strings.Join(names, ", ") }
	if done.Files != nil {
		c.note("restored: %s", agent.BriefList(done.Files))
	}
	if done.Changed != nil {
		c.note("left alone, since someone else has changed them: %s", all(done.Changed))
	}
	if done.Unsaved != nil {
		c.note("not restored, since no copy was saved: %s", all(done.Unsaved))
	}
	if done.Rebuild != nil {
		c.note("not saved, so install or build them again: %s", all(done.Rebuild))
	}
	if done.Commits != nil {
		c.note("commits and branches stay as they are in %s", all(done.Commits))
	}
	if done.Tools != nil {
		c.note("whatever else these did stays done: %s", all(done.Tools))
	}
	if done.Summarised {
		c.note("the chat's summary still tells of those turns")
	}
}
