package agent

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/process"
	"agentchat/internal/base/store"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

const (
	shellLimit     = 30 * time.Minute
	maxShellOutput = 8 << 20 // bytes
)

// RunShell runs a command that the user typed, and gives each line of its output to show as it comes.
// Unless it is cancelled, the output is attached to the next message. ending says how it ended, if not well.
func (a *Attachments) RunShell(ctx context.Context, command string, show func(string)) (ending string, _ error) {
	if len(a.waiting) >= maxAttachments {
		err := fmt.Errorf("%d attachments are waiting already", len(a.waiting))
		return "", fault.WithHint(err, "send a message, or drop them with /new")
	}
	limited, stop := context.WithTimeout(ctx, shellLimit)
	defer stop()
	var output string
	cmd := process.Shell(command)
	capped := &io.LimitedReader{N: maxShellOutput}
	exited, err := process.Run(limited, cmd, func(from io.Reader) {
		capped.R = from
		output = a.readOutput(capped, show)
		if capped.N == 0 {
			stop()
		}
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot start the shell: %w", err)
	case ctx.Err() != nil:
		return "", ctx.Err()
	case capped.N == 0:
		ending = fmt.Sprintf("stopped after %d MiB of output", maxShellOutput>>20)
	case !exited:
		ending = fmt.Sprintf("stopped after %.0f minutes", shellLimit.Minutes())
	case !cmd.ProcessState.Success():
		ending = cmd.ProcessState.String()
	}
	if ending != "" {
		output = "[" + ending + "]\n" + output // first, where it is never held back
	}
	content := tools.Result{Text: strings.TrimRight(output, "\n")}
	a.waiting = append(a.waiting, loop.Attachment{Kind: loop.Command, URI: command, Content: content})
	return ending, nil
}

// readOutput goes by whole lines, so that a key cannot be cut in two and escape the redactor.
// A line that the limit cuts is left out.
func (a *Attachments) readOutput(r *io.LimitedReader, show func(string)) string {
	var output strings.Builder
	lines := bufio.NewScanner(store.UncheckedText(r))
	lines.Buffer(nil, 2*maxShellOutput)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) { return bufio.ScanLines(data, atEOF && r.N > 0) })
	for lines.Scan() {
		line := a.host.env.Secrets.Text(strings.ToValidUTF8(lines.Text(), "\uFFFD"))
		output.WriteString(line + "\n")
		show(line)
	}
	return output.String()
}
