package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
	"agentchat/internal/serverspec"
	"agentchat/internal/store"
	"agentchat/internal/textutil"
)

// A Server is an entry of a server list.
type Server struct {
	serverspec.Spec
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
		return nil, fault.Usage(fmt.Errorf("cannot read the server list: %w", err), "check the path given to --mcp-config")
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
		return nil, fault.Usage(fmt.Errorf("%s: line 1: it lists no servers", path), `it should look like {"mcpServers": {"NAME": {"command": …}}}`)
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
		if found := file.Get(key); found.IsObject() && len(rawjson.Members(list)) == 0 && !strings.HasPrefix(pointer, "/"+key+"/") {
			list = found
			pointer = "/" + strings.ReplaceAll(key, ".", "/")
		}
	}
	if !list.Exists() && slices.ContainsFunc(rawjson.Members(file), func(m rawjson.Member) bool {
		return !slices.Contains(fileKeys(), m.Key) && looksLikeServer(gjson.Parse(m.Raw))
	}) {
		return file, ""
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
	x := &expander{workspace: r.Dir, ask: r.Input, inputs: slices.Concat(file.Get("inputs").Array(), file.Get("mcp.inputs").Array()), answers: map[string]string{}}
	if dir, err := filepath.Abs(filepath.Dir(path)); err == nil && slices.Contains([]string{".vscode", ".cursor"}, filepath.Base(dir)) {
		x.workspace = filepath.Dir(dir)
	}
	for _, m := range rawjson.Members(list) {
		entry := gjson.Parse(m.Raw)
		server := Server{Spec: serverspec.Spec{Name: m.Key, Disabled: entry.Get("disabled").Bool() || entry.Get("enabled").Type == gjson.False}}
		x.ask = r.Input
		if server.Disabled {
			x.ask = nil
		}
		entry, err := x.expand(entry)
		if err == nil {
			err = server.fill(entry, x)
		}
		if err != nil {
			server.Problem = fault.WithHint(err, cmp.Or(fault.Hint(err), "correct its entry in "+path))
		}
		servers = append(servers, server)
	}
	return servers
}

func (s *Server) fill(entry gjson.Result, x *expander) error {
	if world := entry.Get("openWorld"); world.IsBool() {
		s.OpenWorld = new(world.Bool())
	}
	if err := s.fillGrants(entry.Get("sandbox"), x); err != nil {
		return err
	}
	kind := strings.ToLower(cmp.Or(entry.Get("type").Str, entry.Get("transport.type").Str, entry.Get("transport").Str, entry.Get("transportType").Str))
	local := entry.Get("command").String() != "" && !strings.Contains(kind, "http") && kind != "sse" && kind != "remote"
	if address := urlOf(entry); address != "" && !local {
		remote, err := serverspec.FromWords([]string{address})
		if err != nil || remote.URL == "" {
			return errors.New(`its "url" is not an http or https URL`)
		}
		s.URL = address
		s.SSE = kind == "sse"
		s.Headers = stringMap(entry.Get("headers"), entry.Get("requestInit.headers"))
		if oauth := entry.Get("oauth"); oauth.IsObject() && json.Unmarshal([]byte(oauth.Raw), &s.OAuth) != nil {
			return errors.New(`its "oauth" takes clientId, clientSecret, a list of scopes, and callbackPort`)
		}
		return nil
	}
	if entry.Get("command").IsObject() { // Zed
		entry = entry.Get("command")
	}
	return s.fillCommand(entry, x)
}

func (s *Server) fillCommand(entry gjson.Result, x *expander) error {
	command := entry.Get("command")
	args := entry.Get("args")
	if args.Exists() && !args.IsArray() && args.Type != gjson.Null {
		return errors.New(`its "args" is not a list`)
	}
	for _, word := range slices.Concat(entry.Get("path").Array(), command.Array(), args.Array()) {
		s.Command = append(s.Command, word.String())
	}
	// A command with spaces is a path if there is such a program, and otherwise a whole command line.
	if words, err := textutil.SplitWords(command.Str); err == nil && len(words) > 1 {
		if _, err := exec.LookPath(command.Str); err != nil {
			s.Command = append(words, s.Command[1:]...)
		}
	}
	if len(s.Command) == 0 || s.Command[0] == "" {
		return errors.New(`it has neither a "command" nor a "url"`)
	}
	if dir := entry.Get("cwd").Str; dir != "" {
		s.Dir = x.path(dir)
	}
	s.Env = stringMap(entry.Get("env"), entry.Get("environment"))
	if path := entry.Get("envFile").Str; path != "" {
		text, err := store.ReadText(x.path(path))
		if err != nil {
			return err
		}
		variables, err := parseDotEnv(text, func(string) bool { return true })
		if err != nil {
			return fmt.Errorf("its envFile %s: %w", path, err)
		}
		for name, value := range variables {
			if _, given := s.Env[name]; !given {
				s.Env[name] = value
			}
		}
	}
	return nil
}

func (s *Server) fillGrants(sandbox gjson.Result, x *expander) error {
	if sandbox.Type == gjson.Null || sandbox.Type == gjson.False {
		return nil
	}
	s.Grants = &Grants{}
	decoder := json.NewDecoder(strings.NewReader(sandbox.Raw))
	decoder.DisallowUnknownFields()
	if sandbox.Type != gjson.True && decoder.Decode(s.Grants) != nil {
		return errors.New(`its "sandbox" must be true, or like {"read": [DIR], "write": [DIR], "net": false}`)
	}
	for _, dirs := range [][]string{s.Grants.Read, s.Grants.Write} {
		for i, dir := range dirs {
			dirs[i] = x.path(dir)
		}
	}
	return nil
}

// stringMap also takes the numbers and booleans that people leave unquoted.
func stringMap(objects ...gjson.Result) map[string]string {
	values := map[string]string{}
	for _, object := range objects {
		for _, m := range rawjson.Members(object) {
			if m.Raw != "null" {
				values[m.Key] = gjson.Parse(m.Raw).String()
			}
		}
	}
	return values
}
