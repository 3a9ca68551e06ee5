package agent

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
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
func (c *Conversation) RunShell(ctx context.Context, command string, show func(string)) (ending string, _ error) {
	if len(c.waiting) >= maxAttachments {
		err := fmt.Errorf("%d attachments are waiting already", len(c.waiting))
		return "", fault.WithHint(err, "send a message, or drop them with /new")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	cmd := process.Shell(command)
	cmd.Stdout = writer
	cmd.Stderr = writer
	tree, err := process.Start(cmd)
	_ = writer.Close() // the command has its own
	if err != nil {
		return "", fmt.Errorf("cannot start the shell: %w", err)
	}

	var output string
	drained := make(chan struct{})
	overflowed := make(chan struct{})
	go func() {
		defer close(drained)
		limited := &io.LimitedReader{R: reader, N: maxShellOutput}
		output = c.readOutput(limited, show)
		if limited.N == 0 {
			close(overflowed)
		}
	}()
	select {
	case <-tree.Exited():
	case <-overflowed:
	case <-time.After(shellLimit):
		ending = fmt.Sprintf("stopped after %.0f minutes", shellLimit.Minutes())
	case <-ctx.Done():
	}
	tree.Stop(drained)
	_ = reader.Close() // a descendant that has left the tree may hold the other end
	<-drained
	if ctx.Err() != nil {
		return "", ctx.Err()
	}

	select {
	case <-overflowed:
		ending = fmt.Sprintf("stopped after %d MiB of output", maxShellOutput>>20)
	default:
	}
	if ending == "" && !cmd.ProcessState.Success() {
		ending = cmd.ProcessState.String()
	}
	if ending != "" {
		output = "[" + ending + "]\n" + output // first, where it is never held back
	}
	content := tools.Result{Text: strings.TrimRight(output, "\n")}
	c.waiting = append(c.waiting, loop.Attachment{Kind: loop.Command, URI: command, Content: content})
	return ending, nil
}

// readOutput goes by whole lines, so that a key cannot be cut in two and escape the redactor.
// A line that the limit cuts is left out.
func (c *Conversation) readOutput(r *io.LimitedReader, show func(string)) string {
	var output strings.Builder
	lines := bufio.NewScanner(store.UncheckedText(r))
	lines.Buffer(nil, 2*maxShellOutput)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) { return bufio.ScanLines(data, atEOF && r.N > 0) })
	for lines.Scan() {
		line := c.host.env.Secrets.Text(strings.ToValidUTF8(lines.Text(), "\uFFFD"))
		output.WriteString(line + "\n")
		show(line)
	}
	return output.String()
}
