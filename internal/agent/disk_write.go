package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/checkpoint"
	"agentchat/internal/agent/executor"
	"agentchat/internal/base/fault"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/tools"
)

// A write is one call of the model's that may change files. It is its own tools.Safeguard.
type write struct {
	executor.Write
	disk    *Disk
	engaged bool
	savedAt time.Time
}

// stale is how long after saving a call may still run. Past that, a question has waited, and the user may have edited.
const stale = 200 * time.Millisecond

func (w *write) isCommand() bool { return w.IsWorkspace && w.Tool.OwnName == "run_command" }

// Confines implements tools.Safeguard.
func (w *write) Confines() bool { return w.isCommand() }

// Engage implements tools.Safeguard.
func (w *write) Engage(ctx context.Context) (err error) {
	if w.isCommand() {
		err = w.disk.host.Servers.CanConfine()
	}
	if err != nil {
		w.disk.store()
		w.disk.report(fault.WithHint(fmt.Errorf("--auto covers edits only: %w", err), fault.Hint(err)))
		return err
	}
	if err := w.save(ctx, true); err != nil {
		return err
	}
	if !w.disk.saved.IsSaved() || w.reachesUnsaved() {
		return errors.New("a file is too large to save, or cannot be read")
	}
	w.engaged = true
	return nil
}

// takesFolders reports whether the call is one of the workspace's that may act on all that a folder holds.
func (w *write) takesFolders() bool {
	return w.IsWorkspace && slices.Contains([]string{"move_file", "copy_file", "delete_file"}, w.Tool.OwnName)
}

// reachesUnsaved reports whether such a call names a folder with something in it that a command would be kept from.
func (w *write) reachesUnsaved() bool {
	if !w.takesFolders() {
		return false
	}
	survey := w.disk.saved.Survey()
	for key, value := range gjson.ParseBytes(w.Args).ForEach {
		named := value.Str
		if !filepath.IsAbs(named) {
			named = filepath.Join(w.disk.folder, named)
		}
		isInside := func(path string) bool { return sandbox.Contains(named, path) }
		if key.Str != "destination" && slices.ContainsFunc(slices.Concat(survey.ReadOnly, survey.Hidden), isInside) {
			return true
		}
	}
	return false
}

// save begins the call's step. If it is not strict, a folder that cannot be saved leaves the files that the call names.
func (w *write) save(ctx context.Context, strict bool) error {
	d := w.disk
	d.store()
	d.Done()
	if err := d.settle(ctx); err != nil {
		return err
	}
	step := checkpoint.Step{Turn: d.turn(), Follows: len(d.jobs.running) > 0}
	isConfined := w.isCommand() && strict
	isEdit := w.IsWorkspace && !w.isCommand()
	if !isConfined {
		step.Files = w.Files(w.Args)
	}
	hasWorkspace := d.host.Catalogue.workspace() != nil
	step.WholeFolder = hasWorkspace && w.IsLocal && (!isEdit || w.takesFolders() || len(d.jobs.running) > 0)
	if !isConfined && !isEdit {
		step.Remark = w.Tool.Name
	}
	err := d.saved.Begin(ctx, step)
	if err != nil && step.WholeFolder && ctx.Err() == nil {
		d.report(fault.WithHint(fmt.Errorf("what commands change cannot be taken back: %w", err),
			"edits still can; a folder with a CACHEDIR.TAG file is left out"))
		step.WholeFolder = false
		if !strict || isEdit && !w.takesFolders() {
			err = d.saved.Begin(ctx, step)
		}
	}
	if err == nil {
		d.pending = w
		w.savedAt = time.Now()
	}
	return err
}

func (w *write) run(ctx context.Context, call tools.Call) tools.Result {
	d := w.disk
	var err error
	if d.pending != w || time.Since(w.savedAt) > stale || !slices.Equal(call.Args, w.Args) {
		w.Args = call.Args
		err = w.save(ctx, w.engaged)
	}
	if ctx.Err() != nil || err != nil && w.engaged {
		const failure = "it was not run, since the files could not be saved first: %v"
		return tools.Failf(failure, cmp.Or(ctx.Err(), err)).WithOutcome(tools.NotSent)
	}
	if err != nil { // the user has consented to it
		d.report(fmt.Errorf("what %s changes cannot be taken back: %w", w.Tool.Name, err))
	}
	isConfined := w.engaged && w.isCommand()
	if isConfined {
		call.Confinement = new(tools.Confinement(d.saved.Survey()))
	}
	result := w.Tool.Run(ctx, call)
	d.pending = nil
	d.wrote = true
	if w.isCommand() && gjson.GetBytes(call.Args, "background").Bool() {
		d.jobs.expect(origin{turn: d.turn(), unasked: isConfined})
	}
	ctx = context.WithoutCancel(ctx)
	err = d.saved.End(time.Time{})
	if err == nil && isConfined {
		result, err = w.disarm(result)
	}
	d.report(err)
	d.watch(ctx, false)
	return result
}

// disarm keeps a confined command from leaving a .git, whose hooks would run outside the sandbox.
func (w *write) disarm(result tools.Result) (tools.Result, error) {
	renamed, err := w.disk.saved.DisarmRepositories()
	for _, path := range renamed {
		result.Text += fmt.Sprintf("\n[A command in the sandbox may make no .git, so it was renamed to %s. "+
			"Remove that, and run the command with sandbox: false.]", w.disk.short(checkpoint.Name(path)))
	}
	return result, err
}
