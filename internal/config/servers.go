package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
	"agentchat/internal/serverspec"
	"agentchat/internal/store"
)

// A Server is an entry of a server list.
type Server struct {
	Spec      serverspec.Spec
	OpenWorld *bool   // overrides what its tools say of themselves
	Grants    *Grants // what its sandbox allows; nil for no sandbox of its own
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
		return nil, fault.Usage(err, "check the path given to --mcp-config")
	}
	return r.Read(path, text)
}

// Read returns the servers in text, which must be a server list.
func (r ServerReader) Read(path string, text []byte) ([]Server, error) {
	plain, err := standardise(path, text)
	if err != nil {
		return nil, err
	}
	file := gjson.ParseBytes(plain)
	list, _ := serverList(file)
	if !list.Exists() && len(rawjson.Members(file)) > 0 {
		err := fmt.Errorf("%s: line 1: it lists no servers", path)
		return nil, fault.Usage(err, `it should look like {"mcpServers": {"NAME": {"command": …}}}`)
	}
	return r.entries(path, file, list), nil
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
	x := &expander{
		workspace: r.workspaceOf(path),
		inputs:    slices.Concat(file.Get("inputs").Array(), file.Get("mcp.inputs").Array()),
		answers:   map[string]string{},
	}
	for _, m := range rawjson.Members(list) {
		entry := gjson.Parse(m.Raw)
		disabled := entry.Get("disabled").Bool() || entry.Get("enabled").Type == gjson.False
		server := Server{Spec: serverspec.Spec{Name: m.Key, Disabled: disabled}}
		x.ask = r.Input
		if server.Spec.Disabled {
			x.ask = nil
		}
		entry, err := x.expandEntry(entry)
		if err == nil {
			err = server.fill(entry, x)
		}
		if err != nil {
			server.Spec.Problem = fault.WithHint(err, cmp.Or(fault.Hint(err), "correct its entry in "+path))
		}
		servers = append(servers, server)
	}
	return servers
}

// workspaceOf returns the folder that ${workspaceFolder} means in the file at path.
func (r ServerReader) workspaceOf(path string) string {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil && slices.Contains([]string{".vscode", ".cursor"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return r.Dir
}
