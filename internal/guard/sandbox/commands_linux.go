package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/process"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

const (
	probeWait = 10 * time.Second
	// scratchInside is where a command finds the private folders.
	scratchInside = "/run/agentchat"
)

// Commands confines the commands of one folder. They share a loopback, a temp folder and caches until Close.
type Commands struct {
	dir   string
	paths sensitive.Paths

	mu     sync.Mutex
	holder *holder // nil until the first command
}

// NewCommands starts nothing yet. paths says what is secret. The caller must call Close.
func NewCommands(dir string, paths sensitive.Paths) *Commands {
	return &Commands{dir: dir, paths: paths}
}

// A command is all that the launcher of a confined command is told. It travels as gob, since a name may not be UTF-8.
type command struct {
	Dir, Scratch     string
	View             view
	ReadOnly, Hidden []string
	Path             string
	Args, Env        []string
}

// Start runs cmd confined until ctx ends, or does not run it at all. output gets stdout and stderr together.
func (c *Commands) Start(
	ctx context.Context, cmd *exec.Cmd, limits tools.Confinement, output io.Writer,
) (*process.Session, error) {
	h, err := c.running()
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(limits.ReadOnly, limits.Hidden) {
		if !filepath.IsAbs(path) || !isWithin(h.dir, filepath.Clean(path)) {
			return nil, fmt.Errorf("the sandbox was asked to protect %q, which is not in %s", path, h.dir)
		}
	}
	l := command{Dir: h.dir, Scratch: h.scratch, ReadOnly: limits.ReadOnly, Path: cmd.Path, Args: cmd.Args}
	l.Env = slices.Concat(cmd.Env, privateVariables(h.dir))
	l.View = viewOf(h.dir, c.paths, cmd.Path, cmd.Env)
	l.Hidden = slices.Concat(limits.Hidden, l.View.Secrets)
	fd, err := unix.MemfdCreate("command", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	orders := os.NewFile(uintptr(fd), "command")
	defer orders.Close()
	if err := gob.NewEncoder(orders).Encode(l); err != nil {
		return nil, err
	}
	if _, err := orders.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return h.run(ctx, orders, output)
}

// running returns the holder, and starts one if there is none or it has died.
func (c *Commands) running() (*holder, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holder != nil && !c.holder.hasExited() {
		return c.holder, nil
	}
	if _, err := kernelABI(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(c.dir)
	if err != nil {
		return nil, err
	}
	dir = resolved(dir)
	if isWithin(dir, scratchInside) {
		return nil, fmt.Errorf("%s holds the system, so a command cannot be confined to it", dir)
	}
	if c.holder != nil {
		c.holder.close()
	}
	c.holder, err = startHolder(dir)
	return c.holder, err
}

// Close ends the commands, and removes the temp folder and the caches.
func (c *Commands) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holder != nil {
		c.holder.close()
		c.holder = nil
	}
}

// privateVariables lead programs to the private temp folder and caches.
func privateVariables(dir string) []string {
	temp := "/tmp"
	if dir == temp {
		temp = scratchInside + "/tmp"
	}
	env := []string{
		"PWD=" + dir, "SSH_AUTH_SOCK=", "XDG_CACHE_HOME=" + scratchInside + "/cache",
		// Or these would keep trying the network before they say why they fail.
		"npm_config_fetch_retries=0", "npm_config_update_notifier=false", "PIP_RETRIES=0", "CARGO_NET_OFFLINE=true",
	}
	for _, name := range strings.Fields("TMPDIR TMP TEMP GOTMPDIR XDG_RUNTIME_DIR") {
		env = append(env, name+"="+temp)
	}
	const caches = "GOCACHE npm_config_cache PIP_CACHE_DIR UV_CACHE_DIR YARN_CACHE_FOLDER CCACHE_DIR XDG_STATE_HOME"
	for _, name := range strings.Fields(caches) {
		env = append(env, name+"="+scratchInside+"/cache/"+strings.ToLower(name))
	}
	if target := os.Getenv("CARGO_TARGET_DIR"); filepath.IsAbs(target) && !Contains(dir, target) {
		env = append(env, "CARGO_TARGET_DIR="+scratchInside+"/cache/cargo")
	}
	return env
}

func tryConfining() error {
	if _, err := kernelABI(); err != nil {
		return fault.WithHint(fmt.Errorf("commands cannot be confined: %w", err),
			"use Linux 6.2 or later, with Landlock")
	}
	if err := probe(); err != nil {
		return fault.WithHint(fmt.Errorf("commands cannot be confined: %w", err),
			"allow user namespaces: on Ubuntu with an AppArmor profile for agentchat that has `userns,`, "+
				"elsewhere with the sysctl user.max_user_namespaces or in the container's settings")
	}
	return nil
}

func probe() error {
	scratch, err := makeScratch("")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	commands := NewCommands(scratch, sensitive.Paths{})
	defer commands.Close()
	ctx, cancel := context.WithTimeout(context.Background(), probeWait)
	defer cancel()
	var output bytes.Buffer
	limits := tools.Confinement{ReadOnly: []string{scratch + "/tmp"}, Hidden: []string{scratch + "/cache"}}
	session, err := commands.Start(ctx, exec.Command("/bin/sh", "-c", ":"), limits, &output)
	if err != nil {
		return err
	}
	if code, err := session.Wait(); code != 0 {
		return errors.Join(err, fmt.Errorf("a trial ended with %d: %s", code, strings.TrimSpace(output.String())))
	}
	return nil
}
