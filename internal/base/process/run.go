package process

import (
	"context"
	"io"
	"os"
	"os/exec"
	"time"
)

// drainWait is how long output may take to arrive once its writers should be gone.
const drainWait = 200 * time.Millisecond

// Run runs cmd until it exits or ctx ends, and returns once its whole tree has ended. read gets stdout and stderr
// together. exited reports whether the program ended by itself. The error is for one that could not start.
func Run(ctx context.Context, cmd *exec.Cmd, read func(io.Reader)) (exited bool, _ error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer reader.Close()
	cmd.Stdout = writer
	cmd.Stderr = writer
	tree, err := Start(cmd)
	_ = writer.Close() // the command has its own
	if err != nil {
		return false, err
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		read(reader)
	}()
	select {
	case <-tree.Exited():
		exited = true
		within(drainWait, drained)
	case <-ctx.Done():
	}
	tree.Stop(drained)
	within(drainWait, drained)
	_ = reader.Close() // a process that has left the tree may still hold the other end
	<-drained
	return exited, nil
}
