package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
)

// An expander fills in the ${…} of one file.
type expander struct {
	workspace string
	dir       string            // the folder of the file
	own       map[string]string // the variables that the entry sets for its server
	inputs    []gjson.Result
	ask       func(description string, secret bool) (string, error)
	answers   map[string]string
	secrets   []string // what files, and inputs and variables that hold secrets, have given the entry
}

// entryKeys are the keys of a server's entry that are expanded, besides its variables.
var entryKeys = []string{
	"command", "args", "envFile", "cwd",
	"url", "serverUrl", "httpUrl", "headers", "requestInit", "oauth", "auth", "http_headers",
	"type", "transport", "transportType", "sandbox", "openWorld",
}

// expandEntry works on the parsed strings of entry, so a value with quotes or backslashes stays one value.
func (x *expander) expandEntry(entry gjson.Result) (gjson.Result, error) {
	// The entry's variables come first, since its other fields may name them.
	x.own = nil
	x.secrets = nil
	variables, err := x.expandKeys(entry, []string{"env", "environment"})
	if err != nil {
		return entry, err
	}
	x.own = envOf(gjson.Parse(variables.String()))
	others, err := x.expandKeys(entry, entryKeys)
	return gjson.Parse(slices.Concat(variables, others).String()), err
}

// expandKeys leaves out the other keys: a variable in a key of another host must not keep the server from starting.
func (x *expander) expandKeys(entry gjson.Result, keys []string) (expanded rawjson.Object, firstErr error) {
	for _, m := range rawjson.Members(entry) {
		if !slices.Contains(keys, m.Key) {
			continue
		}
		raw := rawjson.MapText(m.Raw, func(text string) string {
			text, err := x.expandText(text)
			firstErr = cmp.Or(firstErr, err)
			return text
		})
		expanded = append(expanded, rawjson.Member{Key: m.Key, Raw: raw})
	}
	return expanded, firstErr
}

// A default may hold one more reference, opencode leaves out the $, and Gemini CLI the braces.
var references = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:\$\{[^{}]*\}|[^}])*\}|\{env:\w+\}|\{file:[^{}\s][^{}]*\}|\$[A-Za-z]\w*`)
})

// expandText expands once: what a variable or a file holds is not looked at again.
func (x *expander) expandText(text string) (_ string, firstErr error) {
	if !strings.ContainsAny(text, "{$") {
		return text, nil
	}
	expanded := references().ReplaceAllStringFunc(text, func(reference string) string {
		_, inside, hasBraces := strings.Cut(reference, "{")
		if !hasBraces {
			return x.noted(reference, x.bare(reference))
		}
		name := strings.TrimSuffix(inside, "}")
		value, err := x.lookUp(name)
		firstErr = cmp.Or(firstErr, err)
		return x.noted(name, value)
	})
	return expanded, firstErr
}

// noted returns value, and remembers it if the reference that gave it stands for a secret.
func (x *expander) noted(reference, value string) string {
	id, isInput := strings.CutPrefix(reference, "input:")
	isPassword := isInput && x.declaredInput(id).Get("password").Bool()
	if value != "" && (isPassword || strings.HasPrefix(reference, "file:") || redact.MayNameSecret(reference)) {
		x.secrets = append(x.secrets, value)
	}
	return value
}

// bare gives $NAME the value that a shell in the server would. Without one it is text, as in a password.
func (x *expander) bare(reference string) string {
	if value, set := x.own[reference[1:]]; set {
		return value
	}
	if value, set := os.LookupEnv(reference[1:]); set {
		return value
	}
	return reference
}

func (x *expander) fileContent(path string) (string, error) {
	path = store.ExpandHome(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(x.dir, path)
	}
	text, err := store.ReadText(path)
	return strings.TrimSpace(string(text)), err
}

func (x *expander) lookUp(reference string) (string, error) {
	if id, isInput := strings.CutPrefix(reference, "input:"); isInput {
		return x.input(id)
	}
	if path, isFile := strings.CutPrefix(reference, "file:"); isFile && !strings.HasPrefix(path, "-") {
		return x.fileContent(path)
	}
	switch reference {
	case "workspaceFolder", "workspaceRoot":
		return x.workspace, nil
	case "workspaceFolderBasename":
		return filepath.Base(x.workspace), nil
	case "userHome":
		return os.UserHomeDir()
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	}
	reference = strings.TrimPrefix(strings.TrimPrefix(reference, "env://"), "env:")
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	value, set := x.variable(name)
	if !set && !hasFallback {
		hint := fmt.Sprintf("set it, or give a default: ${%s:-value}", name)
		return "", fault.WithHint(fmt.Errorf("the variable %s is not set", name), hint)
	}
	if value == "" {
		return x.expandText(fallback)
	}
	return value, nil
}

// variable looks in the environment, then in the entry, then among those that other hosts set.
func (x *expander) variable(name string) (value string, set bool) {
	if value, set := os.LookupEnv(name); set {
		return value, true
	}
	if value, set := x.own[name]; set {
		return value, true
	}
	switch name {
	case "CLAUDE_PLUGIN_ROOT", "extensionPath":
		if filepath.Base(x.dir) == ".claude-plugin" {
			return filepath.Dir(x.dir), true
		}
		return x.dir, true
	case "CLAUDE_PROJECT_DIR", "workspacePath":
		return x.workspace, true
	}
	return "", false
}

func (x *expander) input(id string) (string, error) {
	declared := x.declaredInput(id)
	variable := "AGENTCHAT_INPUT_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(id))
	answer := cmp.Or(x.answers[id], os.Getenv(variable))
	if answer == "" && x.ask != nil {
		question := cmp.Or(declared.Get("description").Str, id)
		answer, _ = x.ask(question, declared.Get("password").Bool()) // no answer is reported below
	}
	x.answers[id] = cmp.Or(answer, declared.Get("default").String())
	if x.answers[id] == "" {
		hint := "answer its question in a terminal, or set " + variable
		return "", fault.WithHint(fmt.Errorf("the input %s has no value", id), hint)
	}
	return x.answers[id], nil
}

func (x *expander) declaredInput(id string) gjson.Result {
	for _, input := range x.inputs {
		if input.Get("id").Str == id {
			return input
		}
	}
	return gjson.Result{}
}

// resolvePath makes a path from a config file absolute.
func (x *expander) resolvePath(path string) string {
	path = store.ExpandHome(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(x.workspace, path)
}
