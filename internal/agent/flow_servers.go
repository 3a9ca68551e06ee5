package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/front/flow"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/trace"
)

// A usedServer is what a chat remembers of a server whose tool it called. It holds no secret.
type usedServer struct {
	Key   string      `json:"key"`
	Entry serverEntry `json:"entry"`
	Needs []string    `json:"needs,omitempty"` // the variables that stand in for its secrets
}

type serverEntry struct {
	Workspace bool              `json:"workspace,omitempty"` // the server of -w, in place of a command
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Dir       string            `json:"cwd,omitempty"`
	Type      string            `json:"type,omitempty"`
	URL       string            `json:"url,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	Sandbox   *config.Grants    `json:"sandbox,omitempty"`
	OpenWorld *bool             `json:"openWorld,omitempty"`
}

var notInVariable = textutil.Pattern(`[^A-Z0-9]+`)

// IsSecret reports whether a word of a command line must not be shown or stored. before is the word before it.
func (e *Env) IsSecret(before, word string) bool {
	return serverspec.IsSecretWord(before, word) || guard.HoldsToken(word) || e.Secrets.Text(word) != word
}

// noteServers has the chat remember the servers whose tools it has called.
func (c *Conversation) noteServers() {
	called := map[string]bool{}
	for _, m := range c.chat.Messages() {
		for _, call := range m.Calls {
			called[call.Name] = true
		}
	}
	for _, listing := range c.host.bridge.Current() {
		for _, tool := range listing.Tools {
			if called[tool.Name] {
				c.chat.NoteServer(tool.Name, rawjson.Encode(c.host.describeUsed(listing.Server)))
			}
		}
	}
}

func (h *Host) describeUsed(server *mcpbridge.Server) usedServer {
	spec := server.Spec
	used := usedServer{Key: server.Name()}
	stored, _ := h.entries.Load(spec.Name)
	given, _ := stored.(config.Server)
	if spec.Workspace { // its command and folder are those of whoever runs the flow
		used.Entry.Workspace = true
		h.copyConfinement(spec, given, &used.Entry)
		return used
	}
	var own redact.Redactor
	own.Add(redact.SecretMark, given.Secrets...)
	isSecret := func(before, word string) bool { return h.env.IsSecret(before, word) || own.Text(word) != word }
	variable := func(name string) string {
		used.Needs = append(used.Needs, name)
		return "${" + name + "}"
	}
	standIn := func(part string) string {
		return variable(notInVariable().ReplaceAllString(strings.ToUpper("MCP_"+used.Key+"_"+part), "_"))
	}
	entry := serverEntry{URL: spec.URL, Dir: spec.Dir, Env: map[string]string{}, Headers: map[string]string{}}
	if isSecret("", spec.URL) {
		entry.URL = standIn("URL")
	}
	if spec.SSE {
		entry.Type = "sse"
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Headers)) {
		if spec.URL != "" {
			entry.Headers[name] = standIn(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		value := spec.Env[name]
		wasPassedOn := value != "" && value == os.Getenv(name)
		if wasPassedOn || isSecret("", name+"="+value) {
			value = variable(name)
		}
		entry.Env[name] = value
	}
	for i, word := range spec.Command {
		switch {
		case i == 0:
			entry.Command = word
		case isSecret(spec.Command[i-1], word):
			entry.Args = append(entry.Args, standIn("ARG"+strconv.Itoa(i)))
		default:
			entry.Args = append(entry.Args, word)
		}
	}
	h.copyConfinement(spec, given, &entry)
	used.Entry = entry
	return used
}

// copyConfinement keeps a server in a flow as confined as it was in the chat.
func (h *Host) copyConfinement(spec serverspec.Spec, given config.Server, entry *serverEntry) {
	entry.OpenWorld = given.OpenWorld
	if spec.Sandbox == nil {
		return
	}
	flags := h.options.Servers.Grants
	own := config.Grants{}
	if given.Grants != nil {
		own = *given.Grants
	}
	entry.Sandbox = &config.Grants{
		Read:  append(append([]string{}, flags.Read...), own.Read...),
		Write: append(append([]string{}, flags.Write...), own.Write...),
		Net:   flags.Net || own.Net,
	}
}

// flowServers returns the mcpServers of a flow that calls these tools. The user has run them in folder,
// so they are trusted there.
func (e *Env) flowServers(called []string, noted map[string]json.RawMessage, folder string) rawjson.Object {
	var list rawjson.Object
	for _, tool := range called {
		var used usedServer
		if json.Unmarshal(noted[tool], &used) != nil || list.Get(used.Key).Exists() {
			continue
		}
		entry := rawjson.Encode(used.Entry)
		list.Set(used.Key, string(entry))
		if len(used.Needs) > 0 {
			const note = "the flow holds no secret: set %s for its server %s"
			e.Events.Sayf(trace.Note, note, strings.Join(used.Needs, ", "), used.Key)
		}
		if err := e.Folder.TrustEntry(folder, entry); err != nil {
			e.Events.Sayf(trace.Warning, "the flow will ask before it starts %s: %v", used.Key, err)
		}
	}
	return list
}

// startFlowServers starts the servers that f lists, other than those that the host has by name or by command.
func (h *Host) startFlowServers(ctx context.Context, f *flow.Flow) error {
	if len(f.Servers) == 0 || f.Err() != nil {
		return nil
	}
	if _, err := h.bridge.Listings(ctx); err != nil { // a server of --mcp has no name until it has started
		return err
	}
	reader := config.ServerReader{Dir: h.env.Folder.Dir}
	var missing []config.Server
	for _, member := range f.Servers {
		sameName := func(s *mcpbridge.Server) bool { return s.Name() == member.Key || s.Spec.Name == member.Key }
		if slices.ContainsFunc(h.bridge.Servers(), sameName) {
			continue
		}
		servers, err := h.env.readOwnList(reader, f.Path, rawjson.Object{member}, h.options.Servers)
		if err != nil {
			return err
		}
		for _, server := range servers {
			sameID := func(s *mcpbridge.Server) bool { return s.Spec.ID() == server.Spec.ID() }
			if server.Spec.Disabled || slices.ContainsFunc(h.bridge.Servers(), sameID) {
				continue
			}
			if err := h.env.trustListed(ctx, f.Path, member, h.options.Guard.Yes); err != nil {
				return err
			}
			server.Spec.Required = true
			missing = append(missing, server)
		}
	}
	h.Start(missing)
	return nil
}

// trustListed needs the user's word for a server that a flow or a test file lists, because an entry runs a command,
// or sends variables to a URL, before the guard sees any call.
func (e *Env) trustListed(ctx context.Context, path string, member rawjson.Member, yes bool) error {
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
