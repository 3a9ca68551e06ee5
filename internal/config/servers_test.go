package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
)

func TestTheFormsOfOtherHosts(t *testing.T) {
	workIn(t, `TOKEN=a"b\c EMPTY= AGENTCHAT_INPUT_MY_KEY=given`, map[string]string{"vars.env": "\ufeffA=file\r\nB=file\r\n"})
	for text, want := range map[string]string{
		`{"mcpServers": {"a": {"command": "x", "args": ["one two", 8080], "env": {"Port": 1}}}}`:                            `["x" "one two" "8080"] map[Port:1]`,
		`{"servers": {"a": {"type": "stdio", "command": "x -y 'z z'",},}} // end`:                                           `["x" "-y" "z z"] map[]`,
		`{"mcp": {"a": {"type": "local", "command": ["x", "y"], "environment": {"A": "b"}}}}`:                               `["x" "y"] map[A:b]`,
		`{"editor.tabSize": 2, "mcp": {"servers": {"a": {"command": "x"}}}}`:                                                `["x"] map[]`,
		`{"context_servers": {"a": {"command": {"path": "x", "args": ["y"]}}}}`:                                             `["x" "y"] map[]`,
		`{"a": {"command": "x", "autoApprove": ["${NOT_SET_ANYWHERE}"]}}`:                                                   `["x"] map[]`,
		`{"servers": {"a": {"command": "x", "envFile": "vars.env", "env": {"B": "own"}}}}`:                                  `["x"] map[A:file B:own]`,
		`{"servers": {"a": {"command": "x", "args": ["${TOKEN}", "${env:TOKEN}", "${EMPTY:-d}", "$5"]}}}`:                   `["x" "a\"b\\c" "a\"b\\c" "d" "$5"] map[]`,
		`{"servers": {"a": {"command": "x", "args": ["${input:my-key}"]}}}`:                                                 `["x" "given"] map[]`,
		`{"inputs": [{"id": "p", "default": "d"}], "servers": {"a": {"command": "${input:p}"}}}`:                            `["d"] map[]`,
		`{"servers": {"a": {"type": "streamable-http", "url": "http://h/mcp", "headers": {"K": "v"}}}}`:                     `http://h/mcp sse=false map[K:v]`,
		`{"servers": {"a": {"serverUrl": "http://h/sse", "transport": "SSE"}}}`:                                             `http://h/sse sse=true map[]`,
		`{"servers": {"a": {"command": "x", "enabled": false}}}`:                                                            `disabled`,
		`{"servers": {"a": {"command": "x", "args": ["${NOT_SET_ANYWHERE}"]}}}`:                                             `the variable NOT_SET_ANYWHERE is not set`,
		`{"servers": {"a": {"command": "x", "args": ["${input:p}"]}}}`:                                                      `the input p has no value`,
		`{"servers": {"a": {"command": "x", "sandbox": {"reads": ["/"]}}}}`:                                                 `its "sandbox" must be`,
		`{"servers": {"a": {"url": "ftp://h"}}}`:                                                                            `its "url" is not`,
		`{"mcpServers": {}, "servers": {"a": {"command": "x -y", "args": ["${UNSET:-${EMPTY:-d}}", "{env:EMPTY}", "{}"]}}}`: `["x" "-y" "d" "" "{}"]`,
		`{"servers": {"a": 7}}`: `it has neither`,
	} {
		servers, err := ServerReader{Dir: "."}.Read("list.json", []byte(text))
		if err != nil || len(servers) != 1 || servers[0].Spec.Name != "a" {
			t.Errorf("%s: %+v, %v", text, servers, err)
			continue
		}
		s := servers[0]
		got := fmt.Sprintf("%q %v", s.Spec.Command, s.Spec.Env)
		switch {
		case s.Spec.Disabled:
			got = "disabled"
		case s.Spec.Problem != nil:
			got = s.Spec.Problem.Error()
		case s.Spec.URL != "":
			got = fmt.Sprintf("%s sse=%v %v", s.Spec.URL, s.Spec.SSE, s.Spec.Headers)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestABrokenListNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{"{\n\n\"servers\": {]}": "line 3", "[]": "not a JSON object", strings.Repeat("[", 1e6): "over the limit", `{"name": "x"}`: "lists no servers"} {
		if _, err := (ServerReader{}).Read("list.json", []byte(text)); !fault.IsUsage(err) || !strings.HasPrefix(err.Error(), "list.json") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: %v", text, err)
		}
	}
}

func TestAnEditorsWorkspaceIsAboveItsFolderAndAnInputIsAskedOnce(t *testing.T) {
	workIn(t, "", map[string]string{"p/.vscode/mcp.json": `{"inputs": [{"id": "k", "password": true}],
		"servers": {"a": {"command": "${workspaceFolder}", "args": ["${input:k}", "${input:k}"], "cwd": "sub"}}}`})
	asked := 0
	servers, err := ServerReader{Input: func(_ string, secret bool) (string, error) {
		asked++
		return fmt.Sprint(secret), nil
	}}.ReadFile("p/.vscode/mcp.json")
	workspace, _ := filepath.Abs("p")
	if err != nil || asked != 1 || strings.Join(servers[0].Spec.Command, " ") != workspace+" true true" || servers[0].Spec.Dir != filepath.Join(workspace, "sub") {
		t.Errorf("%+v, asked %d times, %v", servers, asked, err)
	}
}

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	path := workIn(t, "", map[string]string{"config.json": "\ufeff{\r\n// mine\r\n\"model\": \"m\",\r\n}"}).Config()
	own := &File{Path: path}
	for _, err := range []error{
		own.AddServer(path, "a/b", map[string]string{"command": "x"}), own.AddServer(path, "c", map[string]string{"command": "y"}), own.RemoveServer(path, "a/b"),
		AddRule(path, 1), AddRule(path, 2), RemoveRule(path, func(rule json.RawMessage) bool { return string(rule) == "1" }),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(path)
	file, err := Load(path)
	if err != nil || !strings.Contains(string(text), "// mine") || string(rawjson.Compact(string(file.JSON))) != `{"model":"m","mcpServers":{"c":{"command":"y"}},"rules":[2]}` {
		t.Errorf("%v\n%s", err, text)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("${A:-b} $ ${env:PATH} ${input:x} ${", `"${VALUE}\`)
	f.Fuzz(func(t *testing.T, text, value string) {
		if !utf8.ValidString(text+" "+value) || value == "" {
			return
		}
		x := &expander{answers: map[string]string{"v": value}}
		if entry, _ := x.expandEntry(gjson.ParseBytes(rawjson.Encode(map[string]any{"command": text, "args": []string{"${input:v}"}}))); !gjson.Valid(entry.Raw) || entry.Get("args.0").Str != value {
			t.Errorf("%q and %q gave %s", text, value, entry.Raw)
		}
		_, _ = ServerReader{}.Read("list.json", []byte(text)) // must not panic
	})
}
