package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentchat/internal/base/rawjson"
)

// An otherHost says where a host keeps its servers. In a path, ~ is the home folder, @app the system's folder for
// applications' settings, and @xdg the XDG config folder, which some programs use on every system.
type otherHost struct {
	name     string
	user     []string
	project  []string // in the working folder
	settings []string // files that list no servers, but may restrict them
}

func otherHosts() []otherHost {
	const extensions = "@app/Code/User/globalStorage/"
	codex := cmp.Or(os.Getenv("CODEX_HOME"), "~/.codex")
	claude := os.Getenv("CLAUDE_CONFIG_DIR")
	return []otherHost{
		{name: "Claude Desktop", user: []string{"@app/Claude/claude_desktop_config.json"}},
		{
			name: "Claude Code", user: []string{cmp.Or(claude, "~") + "/.claude.json"}, project: []string{DotMCP},
			settings: []string{cmp.Or(claude, "~/.claude") + "/settings.json"},
		},
		{name: "Cursor", user: []string{"~/.cursor/mcp.json"}, project: []string{".cursor/mcp.json"}},
		{
			name: "VS Code", user: []string{"@app/Code/User/mcp.json", "@app/Code/User/settings.json"},
			project: []string{".vscode/mcp.json"},
		},
		{name: "VS Code Insiders", user: []string{"@app/Code - Insiders/User/mcp.json"}},
		{name: "Windsurf", user: []string{"~/.codeium/windsurf/mcp_config.json"}},
		{name: "Codex", user: []string{codex + "/config.toml"}, project: []string{".codex/config.toml"}},
		{name: "Gemini CLI", user: []string{"~/.gemini/settings.json"}, project: []string{".gemini/settings.json"}},
		{name: "Qwen Code", user: []string{"~/.qwen/settings.json"}, project: []string{".qwen/settings.json"}},
		{
			name: "opencode", user: []string{"@xdg/opencode/opencode.json", "@xdg/opencode/opencode.jsonc"},
			project: []string{"opencode.json", "opencode.jsonc"},
		},
		{name: "Crush", user: []string{"@xdg/crush/crush.json"}, project: []string{"crush.json", ".crush.json"}},
		{
			name: "Zed", user: []string{"@xdg/zed/settings.json", "@app/Zed/settings.json"},
			project: []string{".zed/settings.json"},
		},
		{name: "Amp", user: []string{"@xdg/amp/settings.json"}, project: []string{".amp/settings.json"}},
		{name: "Copilot CLI", user: []string{"~/.copilot/mcp-config.json"}},
		{name: "Kiro", user: []string{"~/.kiro/settings/mcp.json"}, project: []string{".kiro/settings/mcp.json"}},
		{name: "LM Studio", user: []string{"~/.lmstudio/mcp.json"}},
		{name: "Cline", user: []string{extensions + "saoudrizwan.claude-dev/settings/cline_mcp_settings.json"}},
		{
			name: "Roo Code", user: []string{extensions + "rooveterinaryinc.roo-cline/settings/mcp_settings.json"},
			project: []string{".roo/mcp.json"},
		},
	}
}

// existing returns those of the paths that are files. A relative one is in dir.
func existing(dir string, paths []string) (found []string) {
	home, _ := os.UserHomeDir() // without it, nothing is found there
	app, _ := os.UserConfigDir()
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	roots := map[string]string{"~": home, "@app": app, "@xdg": xdg}
	for _, path := range paths {
		first, rest, _ := strings.Cut(path, "/")
		if root, isRoot := roots[first]; isRoot {
			path = filepath.Join(root, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.IsAbs(path) {
			found = append(found, filepath.Clean(path))
		}
	}
	return found
}

// GatewayLine returns what to put in the list's file so that its host starts program as the gateway.
func (l HostList) GatewayLine(program string) string {
	command := string(rawjson.Encode(program))
	if l.isTOML {
		return fmt.Sprintf("[mcp_servers.agentchat]\ncommand = %s\nargs = [\"gateway\"]", command)
	}
	entry := fmt.Sprintf(`"command": %s, "args": ["gateway"]`, command)
	switch {
	case l.Host == "opencode" || l.pointer == "/mcp" && strings.Contains(l.list.Get("@values.#.type").Raw, `"local"`):
		entry = fmt.Sprintf(`"type": "local", "command": [%s, "gateway"]`, command)
	case l.Host == "Copilot CLI":
		entry = `"type": "local", ` + entry + `, "tools": ["*"]`
	case l.pointer == "/mcp" || strings.HasSuffix(l.pointer, "/servers"):
		entry = `"type": "stdio", ` + entry
	}
	line := `"agentchat": {` + entry + "}"
	keys := strings.Split(l.pointer, "/")
	for i := len(keys) - 1; i > 0; i-- {
		line = fmt.Sprintf("%q: {%s}", keys[i], line)
	}
	return line
}
