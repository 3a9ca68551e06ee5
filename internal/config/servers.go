package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/config/serverspec"
)

// A Server is an entry of a server list.
type Server struct {
	Spec      serverspec.Spec
	OpenWorld *bool   // overrides what its tools say of themselves
	OnDemand  *bool   // it starts at its first use; nil leaves that to the flag and the config file
	Grants    *Grants // what its sandbox allows; nil for no sandbox of its own

	Restrictions []Restriction
	Secrets      []string // values that the entry only refers to, so that they stay out of files
}

// Grants are what a sandboxed server may do.
type Grants struct {
	Read  []string `json:"read"`
	Write []string `json:"write"`
	Net   bool     `json:"net"`
}

// A ServerReader reads server lists as agentchat and other hosts write them.
type ServerReader struct {
	Dir string // the working folder
	// Input asks the user for a ${input:id}. It is nil when there is no terminal.
	Input func(description string, secret bool) (string, error)
}

// ParseServer reads a command or a URL, as --mcp takes it.
func ParseServer(line string) (Server, error) {
	spec, err := serverspec.Parse(line)
	return Server{Spec: spec}, err
}

// ReadFile returns the servers in the file that the user named.
func (r ServerReader) ReadFile(path string) ([]Server, error) {
	text, err := store.ReadText(path)
	if err != nil {
		err = fmt.Errorf("cannot read the server list: %w", err)
		return nil, fault.Usage(err, cmp.Or(fault.Hint(err), "check the path given to --mcp-config"))
	}
	return r.Read(path, text)
}

// Read returns the servers in text, which must be a server list.
func (r ServerReader) Read(path string, text []byte) ([]Server, error) {
	file, list, err := parseList(path, text)
	if err != nil {
		return nil, err
	}
	return r.entries(path, file, list), nil
}

func parseList(path string, text []byte) (file, list gjson.Result, err error) {
	if err := store.CheckText(path, text); err != nil {
		return file, list, err
	}
	toJSON := standardise
	example := `{"mcpServers": {"NAME": {"command": …}}}`
	if isTOML(path, text) {
		toJSON = fromTOML
		example = `[mcp_servers.NAME], and below that command = "…"`
	}
	plain, err := toJSON(path, text)
	if err != nil {
		return file, list, err
	}
	file = gjson.ParseBytes(plain)
	list, _ = serverList(file)
	if !list.Exists() && len(rawjson.Members(file)) > 0 {
		err := fmt.Errorf("%s: line 1: it lists no servers", path)
		return file, list, fault.Usage(err, "it should look like "+example)
	}
	return file, list, nil
}

// settingsBeside returns the files in which Claude Code restricts the servers of a .mcp.json.
func settingsBeside(path string) (files []gjson.Result, _ error) {
	if filepath.Base(path) != DotMCP {
		return nil, nil
	}
	for _, name := range []string{"settings.json", "settings.local.json"} {
		name = filepath.Join(filepath.Dir(path), ".claude", name)
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := store.ReadText(name)
		if err == nil {
			text, err = standardise(name, text)
		}
		if err != nil {
			return nil, fmt.Errorf("the settings that may restrict it cannot be read: %w", err)
		}
		files = append(files, gjson.ParseBytes(text))
	}
	return files, nil
}

// Own returns the servers in the user's config file.
func (r ServerReader) Own(file *File) []Server {
	whole := gjson.ParseBytes(file.JSON)
	list, _ := serverList(whole)
	return r.entries(file.Path, whole, list)
}

// serverList finds the servers under the key of whichever host wrote the file, or under none.
func serverList(file gjson.Result) (list gjson.Result, pointer string) {
	for _, key := range []string{"mcpServers", "servers", "mcp.servers", "context_servers", "mcp_servers", "mcp"} {
		found := file.Get(key)
		holdsList := strings.HasPrefix(pointer, "/"+key+"/") // as "mcp" holds "mcp.servers"
		if found.IsObject() && len(rawjson.Members(list)) == 0 && !holdsList {
			list = found
			pointer = "/" + strings.ReplaceAll(key, ".", "/")
		}
	}
	if amp := file.Get(`amp\.mcpServers`); amp.IsObject() && !list.Exists() {
		return amp, "/amp.mcpServers"
	}
	if list.Exists() {
		return list, pointer
	}
	for _, m := range rawjson.Members(file) {
		if !slices.Contains(fileKeys(), m.Key) && looksLikeServer(gjson.Parse(m.Raw)) {
			return file, ""
		}
	}
	return list, pointer
}

func looksLikeServer(entry gjson.Result) bool {
	return entry.Get("command").Exists() || urlOf(entry) != ""
}

func urlOf(entry gjson.Result) string {
	return cmp.Or(entry.Get("url").Str, entry.Get("serverUrl").Str, entry.Get("httpUrl").Str)
}

func (r ServerReader) entries(path string, file, list gjson.Result) (servers []Server) {
	dir, _ := filepath.Abs(filepath.Dir(path)) // the working folder is known to exist
	x := &expander{workspace: r.workspaceOf(path), dir: dir, answers: map[string]string{}}
	inputs := slices.Concat(file.Get("inputs").Array(), file.Get("mcp.inputs").Array())
	settings, besideErr := settingsBeside(path)
	settings = append(settings, withoutList(file, list))
	for _, m := range rawjson.Members(list) {
		entry := gjson.Parse(m.Raw)
		if entry.IsArray() && (m.Key == "allowed" || m.Key == "excluded") { // Gemini CLI's, under "mcp"
			continue
		}
		disabled := entry.Get("disabled").Bool() || entry.Get("enabled").Type == gjson.False
		server := Server{Spec: serverspec.Spec{Name: m.Key, Disabled: disabled}}
		x.ask = r.Input
		if server.Spec.Disabled {
			x.ask = nil
		}
		x.inputs = slices.Concat(entry.Get(originKey+".inputs").Array(), inputs)
		err := cmp.Or(besideErr, server.read(entry, x))
		for _, file := range slices.Concat(settings, entry.Get(originKey+".settings").Array()) {
			err = cmp.Or(err, server.importRestrictions(entry, file, x))
		}
		if err != nil {
			server.Spec.Problem = fault.WithHint(err, cmp.Or(fault.Hint(err), "correct its entry in "+path))
		}
		servers = append(servers, server)
	}
	return servers
}

// withoutList returns the settings around the servers, so that looking one up does not read through them all.
func withoutList(file, list gjson.Result) gjson.Result {
	isList := func(m rawjson.Member) bool { return m.Raw == list.Raw && m.Key != "mcp" }
	if file.Raw == list.Raw {
		return gjson.Result{}
	}
	return gjson.Parse(slices.DeleteFunc(rawjson.Members(file), isList).String())
}

func (s *Server) read(entry gjson.Result, x *expander) error {
	onDemand := entry.Get("onDemand")
	if onDemand.IsBool() {
		s.OnDemand = new(onDemand.Bool())
	} else if onDemand.Type != gjson.Null {
		return errors.New(`its "onDemand" must be true or false`)
	}
	// Other hosts use the key for a transport, so only what looks like a date is taken as ours.
	if protocol := entry.Get("protocol").String(); strings.IndexAny(protocol, "0123456789") == 0 {
		s.Spec.Protocol = protocol
	}
	expanded, err := x.expandEntry(entry)
	if err != nil {
		return err
	}
	s.Secrets = x.secrets
	s.Spec.Expanded = x.secrets
	if err := s.fill(expanded, x); err != nil {
		return err
	}
	return s.fillFromCodex(entry)
}

// workspaceOf returns the folder that ${workspaceFolder} means in the file at path.
func (r ServerReader) workspaceOf(path string) string {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil && slices.Contains([]string{".vscode", ".cursor"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return r.Dir
}
