package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestAllThatIsListedIsTested fails if no script or terminal test uses a command, a flag or a slash command.
// A flag that the chat has too may be used with any command; any other, only with its own.
func TestAllThatIsListedIsTested(t *testing.T) {
	t.Parallel()
	tests := typedInTests(t)
	need := func(what, pattern string) {
		if !regexp.MustCompile(`(?m)` + pattern + `([^\w-]|$)`).MatchString(tests) {
			t.Errorf("no test uses %s; add one to testdata/script", what)
		}
	}
	shared := offered(t, nil, "--")
	for _, flag := range shared {
		need(flag, `^run .*`+flag)
	}
	var walk func(path []string)
	walk = func(path []string) {
		for _, name := range offered(t, path, "") {
			child := append(slices.Clone(path), name)
			command := strings.Join(child, " ")
			need(command, `^run `+command)
			if name == "help" || name == "completion" { // what is below them is cobra's
				continue
			}
			for _, flag := range offered(t, child, "--") {
				if !slices.Contains(shared, flag) {
					need(command+" "+flag, `^run `+command+` (.* )?`+flag)
				}
			}
			if strings.Contains(output(t, "", append(child, "--help")...), command+" [command]") {
				walk(child)
			}
		}
	}
	walk(nil)
	slashes := regexp.MustCompile(`(?m)^/\w+`).FindAllString(output(t, "/help\n"), -1)
	for _, slash := range slashes {
		need(slash, `^type `+slash)
	}
	if !slices.Contains(shared, "--on-demand") || !slices.Contains(slashes, "/exit") {
		t.Errorf("the lists were not read: %v, %v", shared, slashes)
	}
}

// offered returns the commands or flags that may follow path. Completion offers what the help lists, in a fixed form.
func offered(t *testing.T, path []string, start string) []string {
	args := slices.Concat([]string{"__complete"}, path, []string{start})
	return regexp.MustCompile(`(?m)^[a-z-]+`).FindAllString(output(t, "", args...), -1)
}

// output runs agentchat in an empty folder, with no model.
func output(t *testing.T, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command("agentchat", args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"AGENTCHAT_HOME=" + cmd.Dir, "GORACE=atexit_sleep_ms=0", "LC_ALL=C", "OPENAI_MODEL=none",
		"OPENAI_BASE_URL=http://127.0.0.1:0"}
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(args, err)
	}
	return string(out)
}

// typedInTests returns a line "run ARGS" for each command line in the tests, and "type TEXT" for each slash command.
func typedInTests(t *testing.T) string {
	var typed strings.Builder
	for _, kind := range []struct{ files, pattern, verb string }{
		{"testdata/script/*.txtar", `(?m)^(?:\[\S+\] |! )*(?:exits \d+|exec agentchat) (.*)`, "run"},
		{"testdata/script/*.txtar", `(?m)^(/\w+)`, "type"},
		{"terminal*_test.go", `sitDown\w*\(.*?(?:\}|nil), ("[a-z-].*)`, "run"},
		{"terminal*_test.go", `u\.after\(.*, "(/\w+)`, "type"},
	} {
		files, _ := filepath.Glob(kind.files)
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range regexp.MustCompile(kind.pattern).FindAllStringSubmatch(string(text), -1) {
				typed.WriteString(kind.verb + " " + strings.NewReplacer(`"`, "", ",", "").Replace(match[1]) + "\n")
			}
		}
	}
	return typed.String()
}
