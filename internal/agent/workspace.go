package agent

import (
	"errors"
	"fmt"
	"os"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/process"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools/files"
	"agentchat/internal/tools/offer"
	"agentchat/internal/tools/shell"
)

// UsesWorkspace lets the flag win over the config file, whose setting is left out along with its servers.
func (e *Env) UsesWorkspace(options ServerOptions) bool {
	if options.Workspace != nil {
		return *options.Workspace
	}
	return e.File.Workspace && !options.OnlyNamed
}

// workspaceServer returns the entry that serves the working folder with our own executable.
func (e *Env) workspaceServer(options ServerOptions) config.Server {
	spec := serverspec.Spec{
		Name:      "workspace",
		Required:  true,
		Workspace: true,
		Command:   []string{"agentchat", "serve-mcp", "--root", ".", "--commands"},
		Dir:       e.Folder.Dir,
		Environ:   process.WithoutSecrets(os.Environ(), e.Secrets),
	}
	// The identity leaves out where the executable is, which an upgrade may change. It keeps the folder,
	// since consent to `make test` in one project says nothing about another.
	spec.KnownAs = spec.ID()
	executable, err := os.Executable()
	if err != nil {
		spec.Problem = fault.WithHint(fmt.Errorf("agentchat cannot find its own executable: %w", err),
			`use --mcp "agentchat serve-mcp --root . --commands"`)
	}
	spec.Command[0] = executable
	// A command's own timeout comes first, and keeps its output.
	if options.ToolTimeout == mcpbridge.DefaultToolTimeout {
		spec.ToolTimeout = shell.MaxTimeout + time.Minute
	}
	return config.Server{Spec: spec}
}

// servesWorkspace reports whether server is that of -w, under any name.
func servesWorkspace(server config.Server) bool {
	return server.Spec.Workspace && !server.Spec.Disabled
}

// readWorkspaceFile reads a file as the workspace would, so that a write can be shown against it.
func (e *Env) readWorkspaceFile(path string) (string, error) {
	workspace, err := files.Open(e.Folder.Dir, files.Options{ReadOnly: true})
	if err != nil {
		return "", err
	}
	defer workspace.Close()
	text, err := workspace.ReadText(path)
	if errors.Is(err, offer.ErrNotFound) { // a new file replaces nothing
		return "", nil
	}
	return text, err
}
