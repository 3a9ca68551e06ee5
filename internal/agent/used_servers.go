package agent

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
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
func (h *History) noteServers() {
	called := map[string]bool{}
	for _, m := range h.chat.Messages() {
		for _, call := range m.Calls {
			called[call.Name] = true
		}
	}
	for _, listing := range h.host.bridge.Current() {
		for _, tool := range listing.Tools {
			if called[tool.Name] {
				h.chat.NoteServer(tool.Name, rawjson.Encode(h.host.Servers.describeUsed(listing.Server)))
			}
		}
	}
}

func (s *Servers) describeUsed(server *mcpbridge.Server) usedServer {
	spec := server.Spec
	used := usedServer{Key: server.Name()}
	stored, _ := s.entries.Load(spec.Name)
	given, _ := stored.(config.Server)
	if spec.Workspace { // its command and folder are those of whoever runs the flow
		used.Entry.Workspace = true
		s.copyConfinement(spec, given, &used.Entry)
		return used
	}
	var own redact.Redactor
	own.Add(redact.SecretMark, given.Secrets...)
	isSecret := func(before, word string) bool { return s.env.IsSecret(before, word) || own.Text(word) != word }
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
	s.copyConfinement(spec, given, &entry)
	used.Entry = entry
	return used
}

// copyConfinement keeps a server in a flow as confined as it was in the chat.
func (s *Servers) copyConfinement(spec serverspec.Spec, given config.Server, entry *serverEntry) {
	entry.OpenWorld = given.OpenWorld
	if spec.Sandbox == nil {
		return
	}
	flags := s.options.Servers.Grants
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
