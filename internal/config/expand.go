package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
)

// An expander fills in the ${…} of one file.
type expander struct {
	workspace string
	inputs    []gjson.Result
	ask       func(description string, secret bool) (string, error)
	answers   map[string]string
}

// entryKeys are the keys of a server's entry that agentchat reads.
var entryKeys = []string{
	"command", "args", "env", "environment", "envFile", "cwd",
	"url", "serverUrl", "httpUrl", "headers", "requestInit", "oauth",
	"type", "transport", "transportType", "sandbox", "openWorld",
}

// expandEntry works on the parsed strings of entry, so a value with quotes or backslashes stays one value.
func (x *expander) expandEntry(entry gjson.Result) (_ gjson.Result, firstErr error) {
	// A variable in a key of another host must not keep the server from starting here.
	fields := slices.DeleteFunc(rawjson.Members(entry), func(m rawjson.Member) bool {
		return !slices.Contains(entryKeys, m.Key)
	})
	expanded := rawjson.MapText(fields.String(), func(text string) string {
		text, err := x.expandText(text)
		firstErr = cmp.Or(firstErr, err)
		return text
	})
	return gjson.Parse(expanded), firstErr
}

// expandText expands once: what a variable holds is not looked at again, and a bare $ is text.
func (x *expander) expandText(text string) (_ string, firstErr error) {
	if !strings.Contains(text, "{") {
		return text, nil
	}
	// A default may hold one more reference, and opencode leaves out the $.
	references := regexp.MustCompile(`\$\{(?:\$\{[^{}]*\}|[^}])*\}|\{env:\w+\}`)
	expanded := references.ReplaceAllStringFunc(text, func(reference string) string {
		_, inside, _ := strings.Cut(reference, "{")
		value, err := x.lookUp(strings.TrimSuffix(inside, "}"))
		firstErr = cmp.Or(firstErr, err)
		return value
	})
	return expanded, firstErr
}

func (x *expander) lookUp(reference string) (string, error) {
	if id, isInput := strings.CutPrefix(reference, "input:"); isInput {
		return x.input(id)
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
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(reference, "env:"), ":-")
	value, set := os.LookupEnv(name)
	if !set && !hasFallback {
		hint := fmt.Sprintf("set it, or give a default: ${%s:-value}", name)
		return "", fault.WithHint(fmt.Errorf("the variable %s is not set", name), hint)
	}
	if value == "" {
		return x.expandText(fallback)
	}
	return value, nil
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
	home, err := os.UserHomeDir()
	if err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(x.workspace, path)
}
