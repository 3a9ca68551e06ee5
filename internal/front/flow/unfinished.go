package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
)

// standingWrites returns the writes of the stopped run at path that are in effect, or may be.
// Its error is store.ErrBusy if the run is still going.
func standingWrites(path string) (calls []string, err error) {
	j, err := openJournal(path, nil)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	if j.ended {
		return nil, nil
	}
	for _, kept := range j.inState(started, done, rejected) {
		isUndo := strings.HasPrefix(kept.Call, undoPrefix)
		if kept.writes && !isUndo && j.state(undoPrefix+kept.Call).Type != done {
			calls = append(calls, kept.Call)
		}
	}
	return calls, nil
}

// withInputs returns those of the journals at paths whose runs had these inputs.
func withInputs(paths []string, inputs Inputs) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		header := readHeader(path)
		return header.Type == "" || !sameInputs(header.Inputs, inputs)
	})
}

// refuseRepeat fails if a new run would repeat the writes of one that stopped.
func (f *Flow) refuseRepeat(paths []string, inputs Inputs) error {
	for _, path := range withInputs(paths, inputs) {
		calls, err := standingWrites(path)
		switch {
		case errors.Is(err, store.ErrBusy):
		case err != nil:
			return err
		case len(calls) > 0:
			err := fmt.Errorf("an earlier run of %s with these inputs has not finished%s",
				f.Path, section("a new run would send again", calls))
			return fault.Usage(err, "add --resume to go on with it, --resume --undo to take it back, "+
				"or --restart to run every step again")
		}
	}
	return nil
}

// Abandon forgets the stopped runs of f that had these inputs, so that a new one can begin.
func (f *Flow) Abandon(dir string, inputs Inputs) error {
	_, paths, err := f.journals(dir)
	if err != nil {
		return journalError(err)
	}
	for _, path := range withInputs(paths, inputs) {
		if err := store.RemoveLog(path); err != nil && !errors.Is(err, store.ErrBusy) {
			return journalError(err)
		}
	}
	return nil
}

// prune removes the journals at paths, apart from those that are the only record of a write.
func prune(paths []string) {
	for _, path := range paths {
		if calls, err := standingWrites(path); err == nil && len(calls) == 0 {
			_ = store.RemoveLog(path)
		}
	}
}
