package repl

import (
	"context"
	"errors"
)

func (c serverCommands) auto(_ context.Context, state string) error {
	permissions := c.Conversation.Permissions
	if state != "" && state != "on" && state != "off" {
		return errors.New("/auto takes on or off")
	}
	on := state == "on" || state == "" && !permissions.Auto()
	if err := permissions.SetAuto(on); err != nil {
		return err
	}
	if on {
		c.note("auto mode is on: edits and sandboxed commands run with no question, and /rewind takes them back")
	} else {
		c.note("auto mode is off: edits and commands ask first")
	}
	return nil
}
