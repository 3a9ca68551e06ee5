// Package sandbox confines a server's process with the kernel. Go cannot run code between fork and exec,
// so agentchat runs itself as a launcher, which gives up its rights and then becomes the server.
package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
)

// launcher is the first argument with which agentchat runs itself.
const launcher = "__sandbox"

// A Policy is what a server may reach besides the system's folders, its own program and a temp folder.
// Its paths are absolute.
type Policy struct {
	Read, Write []string
	Net         bool
	Closed      []string // folders that stay closed even inside a granted one
}

// A launch is all that the launcher is told.
type launch struct {
	Policy  Policy
	Home    string   // closed even inside a system folder
	Program []string // what the server's program is made of
	Path    string
	Args    []string
}

// Describe says what the running kernel enforces, or why it cannot confine a server.
func Describe() (enforces string, err error) {
	abi, err := kernelABI()
	if err != nil {
		return "", fault.WithHint(fmt.Errorf("no sandbox can be enforced here: %w", err),
			"run the server in a container instead, or without a sandbox if you trust it")
	}
	return describe(abi), nil
}

// The Landlock versions that matter here.
const (
	abiTruncate = 3 // the least that protects a file's content
	abiScopes   = 6
	abiUnix     = 9
)

func describe(abi int) string {
	text := fmt.Sprintf("Landlock ABI %d and seccomp close files, the network", abi)
	if abi < abiScopes {
		return text + " and Unix sockets, but not signals to your other processes or file metadata"
	}
	return text + ", Unix sockets and signals, but not file metadata"
}

// Confine makes cmd start inside the sandbox. cleanup removes its temp folder.
func (p Policy) Confine(cmd *exec.Cmd) (cleanup func(), err error) {
	if _, err := Describe(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(cmd.Dir)
	if err != nil {
		return nil, err
	}
	l := launch{Policy: p, Path: absolute(dir, cmd.Path), Args: cmd.Args}
	if _, err := os.Stat(l.Path); err != nil {
		return nil, fault.WithHint(fmt.Errorf("command not found: %s", cmd.Path),
			"install it or give its full path, in quotes if that has spaces")
	}
	temp, err := os.MkdirTemp("", "agentchat-sandbox-")
	if err != nil {
		return nil, fault.WithHint(err, "set TMPDIR to a folder that you can write")
	}
	l.Home, _ = os.UserHomeDir() // with none there is none to close
	l.Policy.Write = append(slices.Clone(p.Write), temp)
	l.Program = programFiles(l.Path, dir, cmd.Args[1:], cmd.Environ())
	cmd.Env = append(cmd.Environ(), "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp)
	if !p.Net {
		cmd.Env = append(cmd.Env, "npm_config_fetch_retries=0") // or npx keeps trying for minutes before it says why
	}
	cmd.Path = "/proc/self/exe"
	cmd.Args = []string{"agentchat", launcher, string(rawjson.Encode(l))}
	return func() { _ = os.RemoveAll(temp) }, nil
}

// Launch returns nil at once unless Confine started this process. Then it becomes the server, and returns only to
// say why it could not.
// A program that calls Confine must call Launch before anything else.
func Launch(args []string) error {
	if len(args) != 2 || args[0] != launcher {
		return nil
	}
	var l launch
	if err := json.Unmarshal([]byte(args[1]), &l); err != nil {
		return errors.New(launcher + " is for agentchat's own use")
	}
	return fmt.Errorf("cannot run %s in the sandbox: %w", l.Path, l.exec())
}

// Explain returns a hint if output looks like a denial, else "".
func (p Policy) Explain(output string) string {
	output = strings.ToLower(output)
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) })
	}
	const files = "--sandbox-read DIR or --sandbox-write DIR opens a folder"
	networkFailed := mentions("eai_again", "enotfound", "enotcached", "name resolution", "dns error", "fetch failed",
		"network", "connection", "connect ")
	denied := mentions("permission denied", "eacces", "not permitted", "eperm")
	switch {
	case networkFailed && !p.Net:
		return "the server is sandboxed with no network; --sandbox-net opens it, and " + files
	case !denied:
		return ""
	case p.Net:
		return "the server is sandboxed; " + files
	}
	return "the server is sandboxed; " + files + ", and --sandbox-net the network"
}
