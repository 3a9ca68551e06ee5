package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/checkpoint"
	"agentchat/internal/agent/executor"
	"agentchat/internal/base/locale"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Disk saves what the model's calls change in files, and takes that back.
type Disk struct {
	*scope
	jobs    jobs
	saved   *checkpoint.Store // nil until it is needed
	folder  string            // the working folder, with links followed
	pending *write            // the call that the open step is for
	wrote   bool              // in this turn
	warn    trace.Sink
}

// store returns the chat's store, which costs nothing until a step begins.
func (d *Disk) store() *checkpoint.Store {
	if d.saved != nil {
		return d.saved
	}
	env := d.host.env
	paths := env.sensitivePaths()
	var own []string
	for _, dir := range env.Paths.Written() {
		own = append(own, sensitive.Resolve(dir))
	}
	d.folder = sensitive.Resolve(env.Folder.Dir)
	d.warn = d.caller.Events.Once()
	d.saved = checkpoint.New(checkpoint.Options{
		Dir:    env.Paths.Copies(d.chat.Key()),
		Folder: d.folder,
		Own:    own,
		Limits: checkpoint.DefaultLimits,
		Access: func(path string) checkpoint.Access { return accessTo(path, d.folder, paths) },
	})
	return d.saved
}

// accessTo judges a path by its part below the folder too, since a project may itself lie in a folder such as ~/bin.
func accessTo(path, folder string, paths sensitive.Paths) checkpoint.Access {
	below, _ := filepath.Rel(folder, path)
	switch {
	case path == folder:
		return checkpoint.Open
	case paths.IsSecret(path):
		return checkpoint.Hidden
	case paths.Grants(path) && (!paths.Grants(folder) || paths.Grants(below)):
		return checkpoint.ReadOnly
	}
	return checkpoint.Open
}

// close leaves the chat's store. It ends the chat's jobs, since nothing would save what they go on to change.
func (d *Disk) close() {
	if d.saved == nil {
		return
	}
	d.jobs.stop(context.Background(), d.scope, func(origin) bool { return true })
	d.report(d.settle(context.Background()))
	d.saved.Close()
	if d.options.NoSave {
		_ = checkpoint.Remove(d.host.env.Paths.Copies(d.chat.Key())) // or else the quota takes it
	}
	d.saved = nil
	d.jobs = jobs{}
}

func (d *Disk) report(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		d.warn.Report(trace.Warning, err)
	}
}

func (d *Disk) turn() int {
	turns := d.chat.Turns()
	if len(turns) == 0 {
		return 0
	}
	return turns[len(turns)-1]
}

// settle ends the open step, if there is one. It is a job's, or one that could not be ended before.
func (d *Disk) settle(ctx context.Context) error {
	if err := d.store().End(d.jobs.endedAt(ctx, d.scope)); err != nil {
		return fmt.Errorf("the latest changes could not be recorded: %w", err)
	}
	return nil
}

// watch ends the open step and, while a job runs, begins one for what that writes.
// If that fails, the jobs that were started unasked may not go on.
func (d *Disk) watch(ctx context.Context, userIsFree bool) {
	ctx = context.WithoutCancel(ctx)
	err := d.settle(ctx)
	if err == nil && len(d.jobs.running) > 0 {
		var wereQuiet func() bool
		if userIsFree {
			wereQuiet = d.jobs.quietSinceNow(ctx, d.scope)
		}
		err = d.saved.Watch(ctx, d.turn(), wereQuiet)
	}
	if err != nil && d.jobs.stop(ctx, d.scope, func(o origin) bool { return o.unasked }) {
		err = fmt.Errorf("the background jobs were stopped, since the files cannot be saved: %w", err)
	} else if errors.Is(err, checkpoint.ErrTooLarge) {
		return // the command that started the job has said so
	}
	d.report(err)
}

func (d *Disk) beginTurn(ctx context.Context) {
	d.wrote = len(d.jobs.running) > 0
	if d.wrote {
		d.watch(ctx, false)
	}
}

// endTurn says in one line which files the turn has changed.
func (d *Disk) endTurn(ctx context.Context) {
	if !d.wrote {
		return
	}
	d.watch(ctx, true)
	if names := d.changedInTurn(); names != nil {
		d.caller.Events.Sayf(trace.Note, locale.T("changed: %s"), BriefList(names))
	}
}

func (d *Disk) changedInTurn() []string {
	sum, _ := d.store().Sum([]int{d.turn()}) // a store that cannot be opened has been reported
	return d.describe(sum.Changes)
}

// Save implements executor.Saver.
func (d *Disk) Save(call executor.Write) (*tools.Tool, tools.Safeguard) {
	w := &write{Write: call, disk: d}
	saving := *call.Tool
	saving.Run = w.run
	leavesSandbox := w.isCommand() && gjson.GetBytes(call.Args, "sandbox").Type == gjson.False
	if !call.IsWorkspace || leavesSandbox {
		return &saving, nil
	}
	return &saving, w
}

// Done implements executor.Saver.
func (d *Disk) Done() {
	if d.pending != nil {
		d.pending = nil
		d.saved.Abandon()
		d.watch(context.Background(), false)
	}
}
