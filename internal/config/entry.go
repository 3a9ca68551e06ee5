package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config/serverspec"
)

// fill reads one entry of a server list, whose variables are already expanded.
func (s *Server) fill(entry gjson.Result, x *expander) error {
	if world := entry.Get("openWorld"); world.IsBool() {
		s.OpenWorld = new(world.Bool())
	}
	if err := s.fillGrants(entry.Get("sandbox"), x); err != nil {
		return err
	}
	transport := transportOf(entry)
	saysRemote := strings.Contains(transport, "http") || transport == "sse" || transport == "remote"
	hasCommand := entry.Get("command").String() != ""
	if urlOf(entry) != "" && (saysRemote || !hasCommand) {
		return s.fillRemote(entry)
	}
	if entry.Get("command").IsObject() { // Zed
		entry = entry.Get("command")
	}
	if err := s.fillCommand(entry, x); err != nil {
		return err
	}
	return s.fillEnv(entry, x)
}

func transportOf(entry gjson.Result) string {
	for _, key := range []string{"type", "transport.type", "transport", "transportType"} {
		if name := entry.Get(key).Str; name != "" {
			return strings.ToLower(name)
		}
	}
	return ""
}

func (s *Server) fillRemote(entry gjson.Result) error {
	address := urlOf(entry)
	remote, err := serverspec.FromWords([]string{address})
	if err != nil || remote.URL == "" {
		return errors.New(`its "url" is not an http or https URL`)
	}
	s.Spec.URL = address
	s.Spec.SSE = transportOf(entry) == "sse"
	s.Spec.Headers = stringMap(entry.Get("headers"), entry.Get("requestInit.headers"), entry.Get("http_headers"))
	if auth := entry.Get("auth"); auth.IsObject() { // Cursor
		s.Spec.OAuth.ClientID = auth.Get("CLIENT_ID").String()
		s.Spec.OAuth.ClientSecret = auth.Get("CLIENT_SECRET").String()
		for _, scopes := range texts(auth.Get("scopes")) {
			s.Spec.OAuth.Scopes = append(s.Spec.OAuth.Scopes, strings.Fields(scopes)...)
		}
	}
	oauth := entry.Get("oauth")
	if !oauth.IsObject() {
		return nil
	}
	if err := json.Unmarshal([]byte(oauth.Raw), &s.Spec.OAuth); err != nil {
		return errors.New(`its "oauth" takes clientId, clientSecret, scopes, callbackPort, issuer and resource`)
	}
	return nil
}

func (s *Server) fillCommand(entry gjson.Result, x *expander) error {
	command := entry.Get("command")
	args := entry.Get("args")
	if args.Exists() && !args.IsArray() && args.Type != gjson.Null {
		return errors.New(`its "args" is not a list`)
	}
	for _, word := range slices.Concat(entry.Get("path").Array(), command.Array(), args.Array()) {
		s.Spec.Command = append(s.Spec.Command, word.String())
	}
	// A command with spaces is a path if there is such a program, and otherwise a whole command line.
	words, err := textutil.SplitWords(command.Str)
	if err == nil && len(words) > 1 {
		if _, err := exec.LookPath(store.ExpandHome(command.Str)); err != nil {
			s.Spec.Command = append(words, s.Spec.Command[1:]...)
		}
	}
	if len(s.Spec.Command) == 0 || s.Spec.Command[0] == "" {
		return errors.New(`it has neither a "command" nor a "url"`)
	}
	for i, word := range s.Spec.Command {
		s.Spec.Command[i] = store.ExpandHome(word)
	}
	if dir := entry.Get("cwd").Str; dir != "" {
		s.Spec.Dir = x.resolvePath(dir)
	}
	return nil
}

func (s *Server) fillEnv(entry gjson.Result, x *expander) error {
	s.Spec.Env = envOf(entry)
	path := entry.Get("envFile").Str
	if path == "" {
		return nil
	}
	text, err := store.ReadUnchecked(x.resolvePath(path))
	if err != nil {
		return err
	}
	variables, err := parseDotEnv(path, text, func(string) bool { return true })
	if err != nil {
		return fmt.Errorf("its envFile %w", err)
	}
	for name, value := range variables {
		if _, given := s.Spec.Env[name]; !given {
			s.Spec.Env[name] = value
		}
	}
	return nil
}

func (s *Server) fillGrants(sandbox gjson.Result, x *expander) error {
	if sandbox.Type == gjson.Null || sandbox.Type == gjson.False || isVSCodeSandbox(sandbox) {
		return nil
	}
	s.Grants = &Grants{}
	if sandbox.Type == gjson.True {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(sandbox.Raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(s.Grants); err != nil {
		return errors.New(`its "sandbox" must be true, or like {"read": [DIR], "write": [DIR], "net": false}`)
	}
	for _, dirs := range [][]string{s.Grants.Read, s.Grants.Write} {
		for i, dir := range dirs {
			dirs[i] = x.resolvePath(dir)
		}
	}
	return nil
}

// envOf returns an entry's variables, which are an object or a list.
func envOf(entry gjson.Result) map[string]string {
	variables := map[string]string{}
	for _, env := range []gjson.Result{entry.Get("env"), entry.Get("environment")} {
		maps.Copy(variables, stringMap(env))
		if !env.IsArray() {
			continue
		}
		for _, item := range env.Array() {
			name, value, set := strings.Cut(item.Str, "=")
			if item.IsObject() {
				variables[item.Get("name").Str] = item.Get("value").String()
				continue
			}
			if !set { // a name alone passes the user's value on
				value, set = os.LookupEnv(name)
			}
			if set {
				variables[name] = value
			}
		}
	}
	for name, value := range variables {
		variables[name] = store.ExpandHome(value)
	}
	return variables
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
