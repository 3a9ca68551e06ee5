package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// load has clients read a file without pause, half of them on the newest revision.
// It fails at the first wrong answer.
func load(ctx context.Context, binary, root string, clients int, length time.Duration) (err error) {
	cmd := exec.CommandContext(ctx, binary, "serve-mcp", "--root", root, "--http", "0")
	cmd.Env = append(os.Environ(), "AGENTCHAT_SERVE_TOKEN=")
	url, err := listen(cmd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interrupt(cmd)) }()

	var calls atomic.Int64
	var sizes []string
	end := time.Now().Add(length)
	group, running := errgroup.WithContext(ctx)
	for i := range clients {
		group.Go(func() error {
			client := newWebClient(url, i%2 == 0)
			defer client.http.CloseIdleConnections()
			for time.Now().Before(end) {
				answer, err := client.call(running, "read_file", object{"path": "small.ts"})
				if err := errors.Join(err, check(answer, smallLines)); err != nil {
					return err
				}
				calls.Add(1)
			}
			return nil
		})
	}
	group.Go(func() error {
		const samples = 6
		for range samples {
			select {
			case <-running.Done():
				return nil
			case <-time.After(length / samples):
			}
			size, err := memory(ctx, cmd.Process.Pid)
			if err != nil {
				return err
			}
			sizes = append(sizes, fmt.Sprintf("%.1f", size))
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("\n%d HTTP clients for %s: %d calls, no error. Memory at even intervals (MiB): %s\n",
		clients, length, calls.Load(), strings.Join(sizes, ", "))
	return nil
}
