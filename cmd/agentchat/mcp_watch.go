package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/watch"
	"agentchat/internal/term"
	"agentchat/internal/trace"
)

func (c *invocation) watchFlag(flags *pflag.FlagSet, usage string) {
	flags.Var(list{&c.watched}, "watch", usage)
}

// newWatcher watches the paths of --watch, apart from outputs and all else that agentchat writes.
func (c *invocation) newWatcher(outputs ...string) (*watch.Watcher, error) {
	outputs = append(outputs, c.options.Servers.WireLog)
	outputs = append(outputs, c.env.Paths.Written()...)
	var own []fs.FileInfo
	for _, stream := range []io.Writer{c.streams.out, c.streams.err} {
		if file, ok := stream.(*os.File); ok {
			info, _ := file.Stat() // nil is the same as no file
			own = append(own, info)
		}
	}
	isOwn := func(info fs.FileInfo) bool {
		return slices.ContainsFunc(own, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) ||
			slices.ContainsFunc(outputs, func(path string) bool { return isFileAt(path, info) })
	}
	watcher, err := watch.New(c.watched, isOwn)
	return watcher, watchError(err)
}

// isFileAt compares the names first, which spares most files a system call.
func isFileAt(path string, info fs.FileInfo) bool {
	if !strings.HasSuffix(path, info.Name()) {
		return false
	}
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}

func watchError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.Usage(fmt.Errorf("cannot watch: %w", err), "give --watch the server's source files, or their folder")
}

// rerunning runs work once or, with --watch, again after each change until Ctrl-C. outputs are files that it writes.
func (c *invocation) rerunning(ctx context.Context, work func() error, outputs ...string) error {
	if len(c.watched) == 0 {
		return work()
	}
	watcher, err := c.newWatcher(outputs...)
	if err != nil {
		return err
	}
	screen := c.terminal.Screen
	events := trace.Sink(screen.Show) // past a test's filter, which drops notes
	for {
		err := work()
		if ctx.Err() != nil || screen.Lost() != nil {
			return ctx.Err()
		}
		if err != nil && !errors.Is(err, agent.ErrReported) {
			term.Complain(c.streams.err, c.env.Redacted(err))
		}
		events.Sayf(trace.Note, "watching %s; Ctrl-C stops", strings.Join(c.watched, ", "))
		if err := awaitChange(ctx, watcher, events, "running again"); err != nil {
			return err
		}
	}
}

// restartOnChange restarts a chat's servers after each change, until stop is called.
func (c *invocation) restartOnChange(ctx context.Context, host *agent.Host) (stop func(), _ error) {
	if len(c.watched) == 0 {
		return func() {}, nil
	}
	watcher, err := c.newWatcher()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		var err error
		for err == nil {
			err = awaitChange(ctx, watcher, c.env.Events, "restarting the servers")
			if err == nil {
				err = host.Servers.Restart(ctx)
			}
		}
		if ctx.Err() == nil {
			c.env.Events.Report(trace.Warning, err)
		}
	}()
	return func() {
		cancel()
		<-done
	}, nil
}

func awaitChange(ctx context.Context, watcher *watch.Watcher, events trace.Sink, next string) error {
	for _, path := range watcher.Ran() {
		events.Sayf(trace.Note, "%s changes during every run, so that no longer starts another", path)
	}
	changed, err := watcher.Wait(ctx)
	if err != nil {
		return watchError(err)
	}
	what := changed[0]
	if len(changed) > 1 {
		what += " and " + textutil.Count(len(changed)-1, "other file")
	}
	events.Sayf(trace.Note, "%s changed; %s", what, next)
	return nil
}
