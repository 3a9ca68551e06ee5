package config

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"agentchat/internal/base/store"
)

// copied imports the servers of the first file, and reads them back from another folder.
func copied(t *testing.T, files ...string) (project string, servers []Server, stored string) {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "AppData", "CLAUDE_CONFIG_DIR", "CODEX_HOME"} {
		t.Setenv(name, home)
	}
	project = filepath.Join(home, "project")
	for i := 0; i < len(files); i += 2 {
		if err := store.Write(filepath.Join(project, files[i]), []byte(files[i+1])); err != nil {
			t.Fatal(err)
		}
	}
	lists, err := ReadHostList(t.TempDir(), filepath.Join(project, files[0]))
	if err != nil {
		t.Fatal(err)
	}
	own := &File{Path: filepath.Join(t.TempDir(), "config.json")}
	for _, c := range lists[0].Copies() {
		if err := own.AddServer(own.Path, c.Server.Spec.Name, json.RawMessage(c.Entry.String())); err != nil || c.Err != nil {
			t.Fatal(err, c.Err)
		}
	}
	own, err = Load(own.Path)
	if err != nil {
		t.Fatal(err)
	}
	return project, ServerReader{Dir: t.TempDir()}.Own(own), string(own.JSON)
}

func TestACopyKeepsTheRestrictionsAroundIt(t *testing.T) {
	const entry = `{"s": {"command": "x"}}`
	for _, files := range [][]string{
		{".mcp.json", `{"mcpServers": ` + entry + `}`, ".claude/settings.json", `{"permissions": {"deny": ["mcp__s__erase"]}}`},
		{".mcp.json", `{"mcpServers": ` + entry + `}`, "../settings.json", `{"permissions": {"ask": ["mcp__s__erase"]}}`},
		{".gemini/settings.json", `{"mcpServers": ` + entry + `, "tools": {"exclude": ["erase"]}}`},
		{"opencode.json", `{"mcp": ` + entry + `, "tools": {"s_*": false}, "agent": {"build": {"tools": {"s_look": true}}}}`},
		{"mine.json", `{"mcpServers": {"s": {"command": "x", "imported": {"settings": [{"excludeTools": ["erase"]}]}}}}`},
		{"crush.json", `{"mcp": ` + entry + `, "options": {"disabled_tools": ["erase"]}}`},
		{".zed/settings.json", `{"context_servers": ` + entry + `, "agent": {"tool_permissions": {"tools": {"mcp:s:erase": {"default": "deny"}}}}}`},
		{".amp/settings.json", `{"amp.mcpServers": ` + entry + `, "amp.tools.disable": ["erase"]}`},
		{".codex/config.toml", "[mcp_servers.s]\r\ncommand = 'x' # why\r\nenabled_tools = ['look']\r\n"},
	} {
		_, servers, stored := copied(t, files...)
		covers := func(tool string) (covered bool) {
			for _, r := range servers[0].Restrictions {
				covered = covered || r.Covers(tool)
			}
			return covered
		}
		if !covers("erase") || covers("look") {
			t.Errorf("%s became %s", files, stored)
		}
	}
	_, servers, stored := copied(t, ".gemini/settings.json", `{"mcpServers": `+entry+`, "mcp": {"excluded": ["s"]}}`)
	if !servers[0].Spec.Disabled {
		t.Errorf("it is not disabled: %s", stored)
	}
}

func TestACopyKeepsReferencesAndTheMeaningOfPaths(t *testing.T) {
	t.Setenv("BIRD_TOKEN", "hush")
	list := "\ufeff// servers\r\n" + `{"inputs": [{"id": "k", "default": "d"}], "servers": {"s": {"command": "./run",` + "\r\n" +
		`"args": ["${workspaceFolder}", "${env:BIRD_TOKEN}", "{file:key}", "${input:k}"], "envFile": "vars",` +
		`"sandboxEnabled": true}}, "sandbox": {"filesystem": {"allowWrite": ["out"]}},}`
	project, servers, stored := copied(t, ".vscode/mcp.json", list, ".vscode/key", "filed", "vars", "A=b")
	spec := servers[0].Spec
	if !reflect.DeepEqual(spec.Command, []string{"./run", project, "hush", "filed", "d"}) || spec.Dir != project ||
		spec.Env["A"] != "b" || !reflect.DeepEqual(servers[0].Grants.Write, []string{filepath.Join(project, "out")}) {
		t.Errorf("got %+v from %s", servers[0], stored)
	}
	if strings.Contains(stored, "hush") || strings.Contains(stored, "filed") {
		t.Errorf("a secret was copied: %s", stored)
	}
}
