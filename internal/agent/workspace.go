package agent

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/process"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools/files"
	"agentchat/internal/tools/offer"
	"agentchat/internal/tools/shell"
)

// usesWorkspace lets the flag win over the config file, whose setting is left out along with its servers.
func (e *Env) usesWorkspace(options ServerOptions) bool {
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

// readOwnList reads the mcpServers of a flow or a test file, where `workspace: true` stands for the server of -w.
func (e *Env) readOwnList(
	reader config.ServerReader, path string, list rawjson.Object, options ServerOptions,
) ([]config.Server, error) {
	list = slices.Clone(list)
	isWorkspace := map[string]bool{}
	for i, member := range list {
		entry := rawjson.Members(gjson.Parse(member.Raw))
		if entry.Get("workspace").Type != gjson.True {
			continue
		}
		isWorkspace[member.Key] = true
		entry = slices.DeleteFunc(entry, func(m rawjson.Member) bool { return m.Key == "workspace" })
		entry.Set("command", `"agentchat"`) // so that its other keys, such as sandbox, are read as usual
		list[i].Raw = entry.String()
	}
	servers, err := reader.Read(path, []byte(`{"mcpServers":`+list.String()+`}`))
	if err != nil {
		return nil, err
	}
	if options.Workspace != nil && !*options.Workspace {
		return slices.DeleteFunc(servers, func(s config.Server) bool { return isWorkspace[s.Spec.Name] }), nil
	}
	for i, server := range servers {
		if isWorkspace[server.Spec.Name] {
			spec := e.workspaceServer(options).Spec
			spec.Name = server.Spec.Name
			spec.Disabled = server.Spec.Disabled
			servers[i].Spec = spec
		}
	}
	return servers, nil
}

// servesWorkspace reports whether server is that of -w, under any name.
func servesWorkspace(server config.Server) bool {
	return server.Spec.Workspace && !server.Spec.Disabled
}

// readWorkspaceFile reads a file as the workspace would, so that a write can be shown against it.
func (h *Host) readWorkspaceFile(path string) (string, error) {
	workspace, err := files.Open(h.env.Folder.Dir, files.Options{ReadOnly: true})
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
