package config

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"agentchat/internal/base/store"
)

// verdict says what becomes of the server a, and of its tools keep and drop.
func verdict(s Server) string {
	if s.Spec.Problem != nil {
		return s.Spec.Problem.Error()
	}
	if s.Spec.Disabled {
		return "disabled"
	}
	said := ""
	for _, r := range s.Restrictions {
		for _, tool := range []string{"keep", "drop"} {
			if r.Covers(tool) {
				said += map[bool]string{false: "deny ", true: "ask "}[r.Asks] + tool
			}
		}
	}
	if s.Grants != nil {
		said += fmt.Sprintf("confined %v", s.Grants.Write)
	}
	return said
}

func TestWhatOtherHostsRestrict(t *testing.T) {
	for _, test := range []struct{ entry, top, want string }{
		{`, "autoApprove": ["drop"], "trust": true, "allowedTools": []`, `, "mcp": {"allowed": ["a"]}`, ""},
		{`, "excludeTools": ["drop"]`, "", "deny drop"},
		{`, "disabledTools": ["dr*"]`, "", "deny drop"},
		{`, "includeTools": ["keep(x)"]`, "", "deny drop"},
		{`, "allowedTools": ["keep"]`, "", "deny drop"},
		{`, "enabled_tools": []`, "", "deny keepdeny drop"},
		{`, "tools": ["*"]`, "", ""},
		{`, "tools": {"drop": {"approval_mode": "prompt"}}`, "", "ask drop"},
		{`, "excludeTools": "drop"`, "", `"excludeTools" is not a list of names, so what it turns off is unknown`},
		{"", `, "mcp": {"allowed": ["b"]}`, "disabled"},
		{"", `, "mcp": {"excluded": ["a"]}`, "disabled"},
		{"", `, "tools": {"exclude": ["a__drop"]}`, "deny drop"},
		{"", `, "deniedMcpServers": [{"serverCommand": ["x"]}]`, "disabled"},
		{"", `, "permissions": {"deny": ["mcp__a__drop", "Bash(rm *)"], "ask": ["mcp__b"]}`, "deny drop"},
		{"", `, "tools": {"a*": false, "a_keep": true}`, "deny drop"},
		{"", `, "permission": {"a_drop": "ask", "bash": "deny"}`, "ask drop"},
		{"", `, "options": {"disabled_tools": ["mcp_a_drop"]}`, "deny drop"},
		{"", `, "agent": {"profiles": {"write": {"context_servers": {"a": {"tools": {"drop": false}}}}}}`, "deny drop"},
		{"", `, "agent": {"tool_permissions": {"tools": {"mcp:a:drop": {"default": "deny"}}}}`, "deny drop"},
		{"", `, "amp.permissions": [{"tool": "*keep", "action": "allow"}, {"tool": "*", "action": "reject"}]`, "deny drop"},
		{"", `, "amp.mcpPermissions": [{"matches": {"command": "*"}, "action": "reject"}]`, "disabled"},
		{`, "sandboxEnabled": true`, `, "sandbox": {"filesystem": {"allowWrite": ["out"]}}`, "confined [out]"},
		{`, "sandboxEnabled": true, "sandbox": {"network": {"allowedDomains": ["example.com"]}}`, "",
			"its sandbox sets allowedDomains, which agentchat's sandbox cannot enforce"},
	} {
		text := `{"mcpServers": {"a": {"command": "x"` + test.entry + `}}` + test.top + `}`
		servers, err := ServerReader{Dir: "."}.Read("list.json", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := verdict(servers[0]); got != test.want {
			t.Errorf("%s: got %q, want %q", text, got, test.want)
		}
	}
}

func TestClaudesSettingsRestrictTheListBesideThem(t *testing.T) {
	workIn(t, "", map[string]string{".claude/settings.local.json": `{"disabledMcpjsonServers": ["a"]}`})
	servers, err := ServerReader{Dir: "."}.Read(DotMCP, []byte(`{"mcpServers": {"a": {"command": "x"}}}`))
	if err != nil || verdict(servers[0]) != "disabled" {
		t.Errorf("%+v, %v", servers, err)
	}
}

func TestOtherHostsVariables(t *testing.T) {
	workIn(t, "TOKEN=t0ken HOME=/h USERPROFILE=/h", map[string]string{"sub/key": "k\n", "sub/list.json": `{"a": {
		"command": "~/x $TOKEN", "env": ["OWN=${env://TOKEN}=1"], "args": ["pa$s", "{file:key}", "${OWN}", "a~"]}}`})
	servers, err := ServerReader{}.ReadFile("sub/list.json")
	if err != nil || strings.Join(servers[0].Spec.Command, " ") != "/h/x t0ken pa$s k t0ken=1 a~" {
		t.Errorf("%+v, %v", servers, err)
	}
}

func TestCodexsTOML(t *testing.T) {
	workIn(t, "TOKEN=t0ken", nil)
	servers, err := ServerReader{}.Read("config.toml", []byte(`
[mcp_servers.a]
command = "x"
env_vars = ["TOKEN"]
disabled_tools = ["drop"]
tool_timeout_sec = 1.5
[mcp_servers.b]
url = "http://h/mcp"
bearer_token_env_var = "TOKEN"
http_headers = {A = "b"}
env_http_headers = {C = "TOKEN"}`))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(servers[0].Spec.Env, servers[0].Spec.ToolTimeout, verdict(servers[0]), servers[1].Spec.Headers)
	if got != "map[TOKEN:t0ken] 1.5s deny drop map[A:b Authorization:Bearer t0ken C:t0ken]\n" {
		t.Error(got)
	}
	_, err = ServerReader{}.Read("config.toml", []byte("\n[mcp_servers.a\n"))
	if err == nil || !strings.Contains(err.Error(), "config.toml: line 2") {
		t.Error(err)
	}
}

func TestOnlyOurVariablesMustBeUTF8(t *testing.T) {
	variables, err := parseDotEnv(DotEnv, []byte("# \xb6\xa9\rTHEIRS=\xe9\rOPENAI_MODEL=m # \xe9\r"), setsOurVariable)
	if err != nil || variables["OPENAI_MODEL"] != "m" {
		t.Errorf("%v, %v", variables, err)
	}
	_, err = parseDotEnv(DotEnv, []byte("# \xb6\nOPENAI_MODEL=\xb6\xa9\n"), setsOurVariable)
	if !errors.Is(err, store.ErrNotUTF8) || !strings.Contains(err.Error(), ".env: line 2") {
		t.Error(err)
	}
}

func TestSizeIsCheckedBeforeParsing(t *testing.T) {
	for text, want := range map[string]string{
		"[" + strings.Repeat("1,", maxValues):           "values",
		strings.Repeat("[", maxDepth+1):                 "nested too deeply",
		`/* " */ "\"` + strings.Repeat("[", maxDepth+1): "<nil>",
	} {
		if got := fmt.Sprint(checkSize("f", []byte(text))); !strings.Contains(got, want) {
			t.Errorf("%.20s: %s", text, got)
		}
	}
}

func TestAKeyCommandReplacesEveryOtherKey(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	paths := workIn(t, "OPENAI_API_KEY=other", nil)
	for command, want := range map[string]string{
		"echo sk-1": "sk-1 <nil>", "echo locked >&2; exit 3": "locked", "true": "no key", "yes": "more than", "echo a b": "one key",
	} {
		text := fmt.Sprintf(`{"profiles": {"p": {"provider": "openai", "apiKeyCommand": %q}}}`, command)
		if err := os.WriteFile(paths.Config(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := resolve(paths, Model{}, "p")
		if err != nil || settings.Model.APIKey != "" {
			t.Fatalf("%+v, %v", settings, err)
		}
		if got := fmt.Sprintln(settings.RunKeyCommand(t.Context())); !strings.Contains(got, want) {
			t.Errorf("%s: %s", command, got)
		}
	}
}
