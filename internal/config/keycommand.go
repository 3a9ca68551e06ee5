package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/process"
	"agentchat/internal/base/textutil"
)

const (
	keyCommandTimeout = time.Minute // time enough to unlock a vault
	maxKeyOutput      = 16 << 10
)

// RunKeyCommand returns the key that apiKeyCommand prints. It runs in the config file's folder,
// so that the working folder, which may be a stranger's, cannot supply the program.
func (r Resolved) RunKeyCommand(ctx context.Context) (string, error) {
	limited, cancel := context.WithTimeout(ctx, keyCommandTimeout)
	defer cancel()
	cmd := process.Shell(r.Model.APIKeyCommand)
	stdout := &cappedOutput{}
	stderr := &cappedOutput{}
	cmd.Dir = r.configDir
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second // a vault's agent may stay behind, holding the pipes
	err := runUntilDone(limited, cmd)
	key := strings.TrimSpace(strings.TrimPrefix(stdout.kept.String(), "\ufeff"))
	isOdd := func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", r.keyCommandError(fmt.Sprintf("did not finish in %s", keyCommandTimeout))
	case stdout.overflowed:
		return "", r.keyCommandError(fmt.Sprintf("printed more than %d KiB", maxKeyOutput>>10))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		complaint := stderr.kept.String()
		if key != "" {
			complaint = strings.ReplaceAll(complaint, key, "…")
		}
		what := fmt.Sprintf("failed (%v) %s", err, textutil.Brief(complaint, 300))
		return "", r.keyCommandError(strings.TrimSpace(what))
	case key == "":
		return "", r.keyCommandError("printed no key")
	case strings.ContainsFunc(key, isOdd):
		return "", r.keyCommandError("printed something other than one key")
	}
	return key, nil
}

// runUntilDone kills cmd when ctx ends. Unlike process.Start it makes no process group,
// so a vault can ask on the terminal and keep its agent.
func runUntilDone(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() }) // it may have just ended
	defer stop()
	return cmd.Wait()
}

func (r Resolved) keyCommandError(what string) error {
	err := fmt.Errorf("the apiKeyCommand of %s %s", r.Sources["API key"], what)
	return fault.Usage(err, "run the command yourself; it must print the key and nothing else")
}

// cappedOutput keeps the start of a command's output.
type cappedOutput struct {
	kept       bytes.Buffer
	overflowed bool
}

func (c *cappedOutput) Write(p []byte) (int, error) {
	if c.kept.Len()+len(p) > maxKeyOutput {
		c.overflowed = true
		return 0, errors.New("too much output")
	}
	return c.kept.Write(p)
}
