package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/store"
	"agentchat/internal/config"
	"agentchat/internal/trace"
)

// Servers gathers the servers: the user's own, the folder's, those in named files, and those of --mcp.
// Of two with the same name, the later wins.
func (e *Env) Servers(ctx context.Context, options ServerOptions) (servers []config.Server, err error) {
	reader := config.ServerReader{Dir: e.Folder.Dir}
	if e.Ask != nil {
		reader.Input = func(description string, secret bool) (string, error) {
			text := locale.Sprintf("A server's entry needs: %s", description)
			return e.Ask(ctx, ask.Question{Text: text, Prompt: "Value:", Secret: secret})
		}
	}
	add := func(more []config.Server) {
		last := make(map[string]int, len(more))
		for i, server := range more {
			last[server.Spec.Name] = i
		}
		servers = slices.DeleteFunc(servers, func(s config.Server) bool {
			_, replaced := last[s.Spec.Name]
			return replaced
		})
		for i, server := range more {
			if last[server.Spec.Name] == i {
				servers = append(servers, server)
			}
		}
	}
	if !options.OnlyNamed {
		add(reader.Own(e.File))
		local, err := e.folderServers(ctx, reader, options.MCPConfig)
		if err != nil {
			return nil, err
		}
		add(local)
	}
	tested, err := e.listedServers(reader, options)
	if err != nil {
		return nil, err
	}
	add(tested)
	var named []string
	for _, server := range tested {
		named = append(named, server.Spec.Name)
	}
	for _, path := range options.MCPConfig {
		listed, err := reader.ReadFile(path)
		if err != nil {
			return nil, err
		}
		add(listed)
		for _, server := range listed {
			named = append(named, server.Spec.Name)
		}
	}
	servers, err = e.forProfile(options, servers, named)
	if err != nil {
		return nil, err
	}
	if e.UsesWorkspace(options) && !slices.ContainsFunc(servers, servesWorkspace) {
		add([]config.Server{e.workspaceServer(options)})
	}
	for _, line := range options.MCP {
		server, err := config.ParseServer(line)
		if err != nil {
			return nil, err
		}
		server.Spec.Required = true
		server.Spec.Headers = options.Headers
		servers = append(servers, server)
	}
	return servers, nil
}

func (e *Env) folderServers(ctx context.Context, reader config.ServerReader, named []string) ([]config.Server, error) {
	text := e.Folder.Text(config.DotMCP)
	isTheFolders := func(path string) bool { return store.SameFile(path, config.DotMCP) }
	if text == nil || slices.ContainsFunc(named, isTheFolders) {
		return nil, nil
	}
	if err := e.Folder.CheckServers(); err != nil { // nobody is asked to trust what cannot be read
		if trusted, _ := e.Folder.Trusted(config.DotMCP); trusted {
			return nil, err
		}
		e.Events.Report(trace.Warning, fmt.Errorf("this folder's servers are not trusted or started: %w", err))
		return nil, nil
	}
	question := locale.Sprintf("This folder's %s would start these servers, with your rights:\n%s",
		config.DotMCP, text)
	trusted, err := e.trusts(ctx, config.DotMCP, question)
	if err != nil {
		return nil, err
	}
	if !trusted {
		e.Events(trace.Event{
			Type: trace.Warning,
			Text: "this folder's .mcp.json is not trusted as it is now, so its servers are not started",
			Hint: "read it, then run `agentchat trust`",
		})
		return nil, nil
	}
	return reader.Read(config.DotMCP, text)
}

// NeedFolderServers fails if the folder's servers were left out for want of trust. It is for a command whose
// verdict would otherwise seem to cover them.
func (e *Env) NeedFolderServers(options ServerOptions) error {
	if options.OnlyNamed || e.Folder.Text(config.DotMCP) == nil {
		return nil
	}
	trusted, err := e.Folder.Trusted(config.DotMCP)
	if trusted || err != nil {
		return err
	}
	return fault.Usage(errors.New("the servers of this folder's .mcp.json were left out"),
		"run `agentchat trust`, or leave them out with --no-mcp-config")
}

// forProfile leaves out the servers that the profile does not list. Those that the command line names always stay.
func (e *Env) forProfile(options ServerOptions, servers []config.Server, named []string) ([]config.Server, error) {
	keys, err := e.File.ProfileServers(options.Profile)
	if err != nil || keys == nil || options.OnlyNamed {
		return servers, err
	}
	var known []string
	for _, server := range servers {
		known = append(known, server.Spec.Name)
	}
	for _, key := range keys {
		if !slices.Contains(known, key) {
			err := fmt.Errorf("%s: the profile %s lists the server %q, which is unknown",
				e.File.Path, options.Profile, key)
			return nil, fault.Usage(err, "the servers' keys are: "+cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return slices.DeleteFunc(servers, func(server config.Server) bool {
		return !slices.Contains(keys, server.Spec.Name) && !slices.Contains(named, server.Spec.Name)
	}), nil
}
