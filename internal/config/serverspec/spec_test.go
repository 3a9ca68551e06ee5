package serverspec

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		`npx  -y server`:                        `map[] ["npx" "-y" "server"] `,
		`a "two words" 'it"s' "" x"y z"`:        `map[] ["a" "two words" "it\"s" "" "xy z"] `,
		`"C:\Program Files\x.exe" C:\dir\ \\a`:  `map[] ["C:\\Program Files\\x.exe" "C:\\dir\\" "\\\\a"] `,
		`a $(b); * ~ $HOME`:                     `map[] ["a" "$(b);" "*" "~" "$HOME"] `,
		`A=1 b_2="x y" C= run D=4`:              `map[A:1 C: b_2:x y] ["run" "D=4"] `,
		`./a=b 文件`:                              `map[] ["./a=b" "文件"] `,
		" https://example.com/mcp?a=b\r\n":      `map[] [] https://example.com/mcp?a=b`,
		`proxy https://example.com/mcp --a=b=c`: `map[] ["proxy" "https://example.com/mcp" "--a=b=c"] `,
	} {
		spec, err := Parse(line)
		equal(t, err, nil)
		equal(t, fmt.Sprintf("%v %q %s", spec.Env, spec.Command, spec.URL), want)
	}
	for line, want := range map[string]string{
		`a "b`: "unbalanced quote", `it's`: "unbalanced quote", ``: "no command", `A=1`: "no command", `""`: "no command", `http://`: "not valid",
	} {
		_, err := Parse(line)
		fails(t, err, want)
		equal(t, fault.IsUsage(err), true)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`A=1 cmd /c "npx -y x"`, `'a"b' "" C:\x\`, `https://h/p`, `"`, `cmd /c "'' ''"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if spec, err := Parse(line); err != nil {
			equal(t, fault.IsUsage(err), true)
		} else if words, _ := WithoutCmd(spec.Command); (len(words) == 0) == (spec.URL == "") {
			t.Errorf("%q gives %+v", line, spec)
		}
		words, err := textutil.SplitWords(line)
		if err != nil || !utf8.ValidString(line) {
			return
		}
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, `'`+strings.ReplaceAll(word, `'`, `'"'"'`)+`'`)
		}
		if again, _ := textutil.SplitWords(strings.Join(quoted, " ")); !slices.Equal(again, words) {
			t.Errorf("%q came back as %q", words, again)
		}
	})
}

func TestWithoutCmd(t *testing.T) {
	for line, want := range map[string]string{
		`cmd /c npx x`: "npx|x", `CMD.EXE /C npx`: "npx", `cmd /c "npx -y x"`: "npx|-y|x", `cmd /k npx`: "cmd|/k|npx", `cmd /c`: "cmd|/c",
	} {
		words, _ := textutil.SplitWords(line)
		words, _ = WithoutCmd(words)
		equal(t, strings.Join(words, "|"), want)
	}
}

func TestIDHoldsTheFolderOnlyOfARelativeCommand(t *testing.T) {
	one, two := t.TempDir(), t.TempDir()
	for _, dir := range []string{one, two} {
		equal(t, os.WriteFile(filepath.Join(dir, "server.js"), nil, 0o600), nil)
	}
	id := func(dir string, command ...string) string { return Spec{Dir: dir, Command: command}.ID() }
	equal(t, id(one, "npx", "x"), id(two, "cmd", "/c", "npx", "x"))
	equal(t, id(one, "node", "server.js") == id(two, "node", "server.js"), false)
	equal(t, Spec{URL: "https://me:pw@example.com/mcp?key=k"}.Label(), "https://example.com/mcp")
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}
func fails(t *testing.T, err error, wanted ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", wanted)
	}
	contains(t, fault.Explain(err), wanted...)
}
func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", textutil.Clip(got, 2000), want)
		}
	}
}
