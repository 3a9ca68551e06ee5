package suite

import (
	"context"
	"slices"

	"agentchat/internal/agent"
	"agentchat/internal/config"
	"agentchat/internal/tools"
)

// chooseServers gathers the servers, with the user's trust for those of the file. Under test are those that the file
// and the flags give or, if they give none, all.
func (t *Tester) chooseServers(ctx context.Context, env *agent.Env, s *Suite) error {
	flags := t.options.Servers
	servers, err := env.Servers(ctx, flags)
	if err != nil {
		return err
	}
	t.servers = slices.DeleteFunc(servers, func(server config.Server) bool { return server.Spec.Disabled })
	t.given, err = givenByFlags(env.Folder.Dir, flags, t.servers)
	if err != nil {
		return err
	}
	if err := t.trustFile(ctx, env, s); err != nil {
		return err
	}
	noneGiven := len(t.given) == 0 && len(s.Servers) == 0
	if noneGiven {
		if err := env.NeedFolderServers(flags); err != nil {
			return err
		}
	}
	for i := range t.servers {
		server := &t.servers[i]
		if noneGiven || t.given[server.Spec.Name] {
			server.Spec.Required = true
			server.OnDemand = new(false) // what it offered last time says nothing about it now
		}
	}
	// A demo tool would stand in for one that the server lacks.
	if (!noneGiven || len(t.servers) > 0) && t.options.KB == "" {
		t.options.NoDemoTools = true
	}
	return nil
}

// givenByFlags returns the keys of the servers of --mcp (which is ""), --mcp-config and -w.
func givenByFlags(dir string, flags agent.ServerOptions, servers []config.Server) (map[string]bool, error) {
	given := map[string]bool{}
	for _, server := range servers {
		if server.Spec.Name == "" || server.Spec.Workspace && flags.Workspace != nil && *flags.Workspace {
			given[server.Spec.Name] = true
		}
	}
	for _, path := range flags.MCPConfig {
		listed, err := config.ServerReader{Dir: dir}.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, server := range listed {
			given[server.Spec.Name] = true
		}
	}
	return given, nil
}

// trustFile has the user trust each server that the file would start. It then counts as given for the test,
// unless it is a copy of one of the user's own.
func (t *Tester) trustFile(ctx context.Context, env *agent.Env, s *Suite) error {
	own := config.ServerReader{Dir: env.Folder.Dir}.Own(env.File)
	for _, member := range s.Servers {
		i := slices.IndexFunc(t.servers, func(server config.Server) bool { return server.Spec.Name == member.Key })
		if i < 0 || member.Key != "" && t.given[member.Key] {
			continue
		}
		isAskedFor := t.servers[i].Spec.Workspace && env.UsesWorkspace(t.options.Servers)
		if err := env.TrustListed(ctx, s.Path, member, t.options.Guard.Yes || isAskedFor); err != nil {
			return err
		}
		isSame := func(server config.Server) bool { return server.Spec.ID() == t.servers[i].Spec.ID() }
		if !isAskedFor && !slices.ContainsFunc(own, isSame) {
			t.given[member.Key] = true
		}
	}
	return nil
}

// authorFor has the guard judge a case's call as it would a flow's, unless its server was given for the test.
func (t *Tester) authorFor(host *agent.Host, tool *tools.Tool) tools.Author {
	if tool.Server == nil {
		return tools.ByTest
	}
	for _, server := range host.Servers.List() {
		if server.Name == tool.Server.Name && t.given[server.Key] {
			return tools.ByTest
		}
	}
	return tools.ByScript
}
