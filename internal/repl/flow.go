package repl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"agentchat/internal/fault"
	"agentchat/internal/store"
	"agentchat/internal/textutil"
	"agentchat/internal/trace"
)

func (c chat) flow(ctx context.Context, args string) error {
	words, err := textutil.SplitWords(args)
	expect := slices.Contains(words, "--expect")
	words = slices.DeleteFunc(words, func(word string) bool { return word == "--expect" })
	if err != nil || len(words) != 2 || words[0] != "save" {
		return fault.WithHint(errors.New("write it as /flow save FILE"), "quote a name that has spaces; --expect adds checks on the results")
	}
	text, err := c.session.Flow(expect)
	if err != nil {
		return err
	}
	path := words[1]
	if _, err := os.Lstat(path); err == nil && !c.Asker().Confirm(ctx, path+" exists.", "Replace it?") {
		return fault.WithHint(fmt.Errorf("%s exists, and was left as it is", path), "choose another name, or remove the file")
	}
	if err := store.Write(path, []byte(text)); err != nil {
		return fault.WithHint(fmt.Errorf("cannot write the flow: %w", err), "choose another path")
	}
	c.session.Events.Sayf(trace.Note, "saved the flow as %s; `agentchat flow run` runs it, given the same servers", path)
	return nil
}
