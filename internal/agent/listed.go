package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/config"
	"agentchat/internal/mcpbridge"
)

// A ServerList is the mcpServers of a flow or a test file.
type ServerList struct {
	Path    string
	Entries rawjson.Object
}

// readOwnList reads the mcpServers of a flow or a test file, where `workspace: true` stands for the server of -w.
func (e *Env) readOwnList(
	reader config.ServerReader, file ServerList, options ServerOptions,
) ([]config.Server, error) {
	list := slices.Clone(file.Entries)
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
	servers, err := reader.Read(file.Path, []byte(`{"mcpServers":`+list.String()+`}`))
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

// listedServers returns the servers of options.Listed.
func (e *Env) listedServers(reader config.ServerReader, options ServerOptions) ([]config.Server, error) {
	if options.Listed.Entries == nil {
		return nil, nil
	}
	servers, err := e.readOwnList(reader, options.Listed, options)
	for i := range servers {
		servers[i].Spec.Required = true
	}
	return servers, err
}

// StartListed starts the servers that a file lists, other than those that the host has by name or by command.
func (s *Servers) StartListed(ctx context.Context, list ServerList) error {
	if len(list.Entries) == 0 {
		return nil
	}
	if _, err := s.bridge.Listings(ctx); err != nil { // a server of --mcp has no name until it has started
		return err
	}
	reader := config.ServerReader{Dir: s.env.Folder.Dir}
	var missing []config.Server
	for _, member := range list.Entries {
		sameName := func(o *mcpbridge.Server) bool { return o.Name() == member.Key || o.Spec.Name == member.Key }
		if slices.ContainsFunc(s.bridge.Servers(), sameName) {
			continue
		}
		servers, err := s.env.readOwnList(reader, ServerList{list.Path, rawjson.Object{member}}, s.options.Servers)
		if err != nil {
			return err
		}
		for _, server := range servers {
			sameID := func(o *mcpbridge.Server) bool { return o.Spec.ID() == server.Spec.ID() }
			if server.Spec.Disabled || slices.ContainsFunc(s.bridge.Servers(), sameID) {
				continue
			}
			if err := s.env.TrustListed(ctx, list.Path, member, s.options.Guard.Yes); err != nil {
				return err
			}
			server.Spec.Required = true
			missing = append(missing, server)
		}
	}
	s.Start(missing)
	return nil
}

// TrustListed needs the user's word for a server that a flow or a test file lists, because an entry runs a command,
// or sends variables to a URL, before the guard sees any call.
func (e *Env) TrustListed(ctx context.Context, path string, member rawjson.Member, yes bool) error {
	entry := json.RawMessage(member.Raw)
	trusted, err := e.Folder.TrustsEntry(entry)
	if trusted || err != nil || yes {
		return err
	}
	question := locale.Sprintf("%s would start the server %s, with your rights:\n%s",
		path, member.Key, rawjson.Indent(entry))
	if e.Ask.Confirm(ctx, question, "Trust it in this folder?") {
		return e.Folder.TrustEntry(e.Folder.Dir, entry)
	}
	return fault.Usage(fmt.Errorf("%s lists the server %s, which is not trusted in this folder", path, member.Key),
		"read its entry, then run the file in a terminal, or with --yes")
}
