package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

const churnStep = 500 * time.Millisecond

// A churn kills a gateway's servers and rewrites its config, in turn.
type churn struct {
	file            string
	server          []string
	kills, rewrites int
}

// crowdInChurn is crowd while the servers come and go. A call may fail then, but must get its own reply.
func (r rig) crowdInChurn(ctx context.Context, echo []string, clients, calls int) error {
	c := &churn{file: filepath.Join(r.dir, "servers.json"), server: echo}
	if err := c.write(); err != nil {
		return err
	}
	return r.crowd(ctx, append(r.gateway(), "--mcp-config", c.file), clients, calls, c)
}

// write changes the server's entry each time, so that it has to be started anew.
func (c *churn) write() error {
	entry := object{"command": c.server[0], "args": c.server[1:], "env": object{"EDITION": strconv.Itoa(c.rewrites)}}
	return store.Write(c.file, rawjson.Encode(object{"mcpServers": object{"echo": entry}}))
}

// run goes on until ctx ends.
func (c *churn) run(ctx context.Context, gateway int) error {
	for step := 0; ; step++ {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(churnStep):
		}
		if step%2 == 0 {
			c.killChildren(ctx, gateway)
			continue
		}
		c.rewrites++
		if err := c.write(); err != nil {
			return err
		}
	}
}

func (c *churn) killChildren(ctx context.Context, parent int) {
	find := exec.CommandContext(ctx, "pgrep", "-P", strconv.Itoa(parent), "-x", filepath.Base(c.server[0]))
	listed, _ := find.Output() // it fails if there is none
	for word := range strings.FieldsSeq(string(listed)) {
		pid, err := strconv.Atoi(word)
		if err != nil {
			continue
		}
		if child, err := os.FindProcess(pid); err == nil && child.Kill() == nil {
			c.kills++
		}
	}
}

// report fails if the scene did not take place.
func (c *churn) report(t *tally) error {
	fmt.Printf("Meanwhile: %d servers killed, %d rewrites of the config, %d calls answered with an error.\n",
		c.kills, c.rewrites, t.refused)
	if c.kills == 0 || c.rewrites == 0 || t.refused > t.done/2 {
		return errors.New("the scene shows nothing: it needs pgrep, enough -calls, and servers that come back")
	}
	return nil
}
