package mcpbridge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/process"
	"agentchat/internal/config/serverspec"
)

// startProcess runs a local server, in its sandbox if it has one.
func (c *conn) startProcess(spec serverspec.Spec) (err error) {
	if len(spec.Command) == 0 {
		return fault.WithHint(errors.New("it has no command"), `give "command" or "url" in its entry`)
	}
	if _, err := os.Stat(spec.Dir); spec.Dir != "" && err != nil {
		return fault.WithHint(fmt.Errorf("its folder %s does not exist", spec.Dir), `correct "cwd" in its entry`)
	}
	words, viaCmd := serverspec.WithoutCmd(spec.Command)
	cmd := process.Command(words, spec.Env)
	// cmd.exe does look in the current folder.
	if viaCmd && runtime.GOOS == "windows" && errors.Is(cmd.Err, exec.ErrDot) {
		path, _ := filepath.Abs(cmd.Path) // if this fails, so does the start
		cmd = process.Command(append([]string{path}, words[1:]...), spec.Env)
	}
	cmd.Env = process.Environment(spec.Env)
	if spec.Environ != nil {
		cmd.Env = spec.Environ
	}
	cmd.Dir = spec.Dir
	if spec.Sandbox != nil && cmd.Err == nil {
		cleanup, err := spec.Sandbox.Confine(cmd)
		if err != nil {
			return err
		}
		c.cleanSandbox = cleanup
	}
	c.stderr = &stderrRelay{server: c.server}
	c.process, err = process.StartPiped(cmd, c.stderr)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return fault.WithHint(fmt.Errorf("command not found: %s", words[0]),
			"install it or give its full path, in quotes if that has spaces")
	}
	if err != nil {
		return fault.WithHint(err, "check that the command runs in your shell")
	}
	return nil
}

// explainFailedStart adds the end of the server's stderr to err, and the likeliest cure.
func explainFailedStart(err error, tail string, spec serverspec.Spec) error {
	hint := fault.Hint(err)
	if tail != "" {
		err = fmt.Errorf("%w; its stderr ended with:\n%s", err, tail)
	}
	mentionsVariable := regexp.MustCompile(`\b[A-Z][A-Z0-9]+_[A-Z0-9_]+\b|(?i)\benv(ironment)?\b|api.?key|token`)
	switch {
	case hint == revisionHint:
	case spec.Sandbox != nil && spec.Sandbox.Explain(tail) != "":
		hint = spec.Sandbox.Explain(tail)
	case mentionsVariable.MatchString(tail):
		hint = `servers do not inherit your environment; ` +
			`pass a variable with --mcp "KEY=value COMMAND", or "env" in its config entry`
	case hint == "":
		hint = "run the command yourself to see whether it is an MCP server on stdio"
	}
	return fault.WithHint(err, hint)
}
