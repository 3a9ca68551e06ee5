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

// expand works on the parsed strings of entry, so a value with quotes or backslashes stays one value.
func (x *expander) expand(entry gjson.Result) (_ gjson.Result, failed error) {
	// A variable in a key of another host must not keep the server from starting here.
	ours := strings.Fields("command args env environment envFile cwd url serverUrl httpUrl headers requestInit oauth type transport transportType sandbox openWorld")
	fields := slices.DeleteFunc(rawjson.Members(entry), func(m rawjson.Member) bool { return !slices.Contains(ours, m.Key) })
	expanded := rawjson.MapText(fields.String(), func(text string) string {
		text, err := x.text(text)
		failed = cmp.Or(failed, err)
		return text
	})
	return gjson.Parse(expanded), failed
}

// text expands once: what a variable holds is not looked at again, and a bare $ is text.
func (x *expander) text(text string) (_ string, failed error) {
	if !strings.Contains(text, "{") {
		return text, nil
	}
	// A default may hold one more reference, and opencode leaves out the $.
	references := regexp.MustCompile(`\$\{(?:\$\{[^{}]*\}|[^}])*\}|\{env:\w+\}`)
	expanded := references.ReplaceAllStringFunc(text, func(reference string) string {
		value, err := x.value(reference[strings.IndexByte(reference, '{')+1 : len(reference)-1])
		failed = cmp.Or(failed, err)
		return value
	})
	return expanded, failed
}

func (x *expander) value(reference string) (string, error) {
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
		return "", fault.WithHint(fmt.Errorf("the variable %s is not set", name), fmt.Sprintf("set it, or give a default: ${%s:-value}", name))
	}
	if value == "" {
		return x.text(fallback)
	}
	return value, nil
}

func (x *expander) input(id string) (string, error) {
	var declared gjson.Result
	if i := slices.IndexFunc(x.inputs, func(input gjson.Result) bool { return input.Get("id").Str == id }); i >= 0 {
		declared = x.inputs[i]
	}
	variable := "AGENTCHAT_INPUT_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(id))
	answer := cmp.Or(x.answers[id], os.Getenv(variable))
	if answer == "" && x.ask != nil {
		answer, _ = x.ask(cmp.Or(declared.Get("description").Str, id), declared.Get("password").Bool()) // no answer is reported below
	}
	x.answers[id] = cmp.Or(answer, declared.Get("default").String())
	if x.answers[id] == "" {
		return "", fault.WithHint(fmt.Errorf("the input %s has no value", id), "answer its question in a terminal, or set "+variable)
	}
	return x.answers[id], nil
}

// path resolves a path that a config file gives.
func (x *expander) path(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(x.workspace, path)
}
