package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	readParams = `"name":"read_file","arguments":{"path":"small.ts"}`
	modernMeta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{}}`
)

// load has clients read a file without pause, half of them on the newest revision.
// It fails at the first wrong answer.
func load(ctx context.Context, binary, root string, clients int, length time.Duration) (err error) {
	cmd := exec.CommandContext(ctx, binary, "serve-mcp", "--root", root, "--http", "0")
	cmd.Env = append(os.Environ(), "AGENTCHAT_SERVE_TOKEN=")
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait()) }()
	banner, _ := bufio.NewReader(stderr).ReadString('\n')
	_, address, ok := strings.Cut(strings.TrimSpace(banner), "http://")
	if !ok {
		return fmt.Errorf("the server printed no URL: %s", banner)
	}

	var calls atomic.Int64
	var sizes []string
	end := time.Now().Add(length)
	group, running := errgroup.WithContext(ctx)
	for i := range clients {
		group.Go(func() error {
			client := &http.Client{Transport: &http.Transport{}}
			defer client.CloseIdleConnections()
			for time.Now().Before(end) {
				if err := read(running, client, "http://"+address, i%2 == 0); err != nil {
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

func read(ctx context.Context, client *http.Client, url string, modern bool) error {
	params := readParams
	header := http.Header{"Content-Type": {"application/json"}, "Mcp-Protocol-Version": {"2025-06-18"}}
	if modern {
		params += modernMeta
		header.Set("Mcp-Protocol-Version", "2026-07-28")
		header.Set("Mcp-Method", "tools/call")
		header.Set("Mcp-Name", "read_file")
	}
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{` + params + `}}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return errors.Join(err, check(answer, smallLines))
}
