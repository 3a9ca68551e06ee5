package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// gemini also reads the files of Qwen Code.
func (im *importer) gemini() {
	isThis := func(pattern string) bool { return globMatches(pattern, im.server.Spec.Name) }
	for _, path := range []string{"mcp.excluded", "excludeMCPServers"} {
		if !im.file.Get(path).IsObject() { // that would be a server of this name
			excluded, _ := im.names(im.file, path)
			im.disableIf(slices.ContainsFunc(excluded, isThis))
		}
	}
	for _, path := range []string{"mcp.allowed", "allowMCPServers"} {
		if !im.file.Get(path).IsObject() {
			allowed, given := im.names(im.file, path)
			im.disableIf(given && !slices.ContainsFunc(allowed, isThis))
		}
	}
	im.disableIf(im.file.Get("admin.mcp.enabled").Type == gjson.False)
	im.denyListed(im.file, "excludeTools")
	im.denyListed(im.file, "tools.exclude")

	// Its sandbox holds its servers too, and leaves them the project and the network.
	for _, path := range []string{"tools.sandbox", "sandbox"} {
		sandbox := im.file.Get(path)
		isOn := sandbox.Type == gjson.True || sandbox.Str != "" && sandbox.Str != "false"
		if isOn && im.server.Spec.URL == "" && im.server.Grants == nil {
			im.server.Grants = &Grants{Write: []string{im.x.workspace}, Net: true}
		}
	}
}

func (im *importer) claude() {
	project := im.file.Get("projects." + gjson.Escape(im.x.workspace))
	for _, holder := range []gjson.Result{im.file, project} {
		for _, key := range []string{"disabledMcpjsonServers", "disabledMcpServers"} {
			disabled, _ := im.names(holder, key)
			im.disableIf(slices.Contains(disabled, im.server.Spec.Name))
		}
	}
	isThis := func(item gjson.Result) bool {
		spec := im.server.Spec
		command := item.Get("serverCommand")
		return item.Get("serverName").Str == spec.Name ||
			spec.URL != "" && globMatches(item.Get("serverUrl").Str, spec.URL) ||
			command.IsArray() && slices.Equal(texts(command), spec.Command)
	}
	im.disableIf(slices.ContainsFunc(im.file.Get("deniedMcpServers").Array(), isThis))
	allowed := im.file.Get("allowedMcpServers")
	im.disableIf(allowed.IsArray() && !slices.ContainsFunc(allowed.Array(), isThis))
	im.denyListed(im.file, "permissions.deny")
	if covers := im.listed(im.file, "permissions.ask"); covers != nil {
		im.ask("permissions.ask", covers)
	}
}

func texts(list gjson.Result) (values []string) {
	for _, item := range list.Array() {
		values = append(values, item.String())
	}
	return values
}

// decideBy restricts the tools for which action returns "deny" or "ask".
func (im *importer) decideBy(setting string, action func(tool string) string) {
	im.deny(setting, func(tool string) bool { return action(tool) == "deny" })
	im.ask(setting, func(tool string) bool { return action(tool) == "ask" })
}

// opencode calls a tool server_tool. The last pattern that matches counts, and the default agent's come last.
func (im *importer) opencode() {
	agent := im.file.Get("agent." + gjson.Escape(cmp.Or(im.file.Get("default_agent").Str, "build")))
	var rules rawjson.Object
	for _, holder := range []gjson.Result{im.file, agent} {
		permission := holder.Get("permission")
		rules = slices.Concat(rules, rawjson.Members(holder.Get("tools")), rawjson.Members(permission))
		if permission.Type == gjson.String {
			rules = append(rules, rawjson.Member{Key: "*", Raw: permission.Raw})
		}
	}
	if len(rules) == 0 {
		return
	}
	im.decideBy("tools or permission", func(tool string) string {
		for _, rule := range slices.Backward(rules) {
			if globMatches(rule.Key, im.server.Spec.Name+"_"+tool) {
				return opencodeAction(gjson.Parse(rule.Raw))
			}
		}
		return ""
	})
}

// opencodeAction takes the strictest of actions that depend on the arguments.
func opencodeAction(value gjson.Result) string {
	actions := []string{value.String()}
	if value.IsObject() {
		actions = texts(value.Get("@values"))
	}
	switch {
	case slices.Contains(actions, "deny"), slices.Contains(actions, "false"):
		return "deny"
	case slices.Contains(actions, "ask"):
		return "ask"
	}
	return ""
}

func (im *importer) crush() { im.denyListed(im.file, "options.disabled_tools") }

// zed turns tools off in the default profile, and in permissions for mcp:server:tool.
func (im *importer) zed() {
	name := im.server.Spec.Name
	agent := im.file.Get("agent")
	profile := agent.Get("profiles." + gjson.Escape(cmp.Or(agent.Get("default_profile").Str, "write")))
	if profile.Exists() {
		switches := rawjson.Members(profile.Get("context_servers." + gjson.Escape(name) + ".tools"))
		othersOff := profile.Get("enable_all_context_servers").Type == gjson.False
		im.deny("agent.profiles", func(tool string) bool {
			state := switches.Get(tool).Type
			return state == gjson.False || othersOff && state != gjson.True
		})
	}
	permissions := agent.Get("tool_permissions")
	if !permissions.Exists() {
		return
	}
	im.decideBy("agent.tool_permissions", func(tool string) string {
		own := permissions.Get("tools." + gjson.Escape("mcp:"+name+":"+tool))
		action := cmp.Or(own.Get("default").Str, permissions.Get("default").Str)
		switch {
		case action == "deny" || own.Get("always_deny.0").Exists():
			return "deny"
		case action == "confirm" || own.Get("always_confirm.0").Exists():
			return "ask"
		}
		return ""
	})
}

// amp has lists of rules, in which the first that matches counts.
func (im *importer) amp() {
	im.denyListed(im.file, `amp\.tools\.disable`)
	if enabled := im.listed(im.file, `amp\.tools\.enable`); enabled != nil {
		im.deny("amp.tools.enable", func(tool string) bool { return !enabled(tool) })
	}
	serverRules := im.file.Get(`amp\.mcpPermissions`).Array()
	if i := slices.IndexFunc(serverRules, im.ampRuleIsForServer); i >= 0 {
		im.disableIf(serverRules[i].Get("action").Str != "allow")
	}
	rules := im.file.Get(`amp\.permissions`).Array()
	if len(rules) == 0 {
		return
	}
	im.decideBy("amp.permissions", func(tool string) (action string) {
		for _, rule := range rules {
			if !im.mightName(rule.Get("tool").Str, tool) {
				continue
			}
			switch rule.Get("action").Str {
			case "allow":
			case "ask":
				action = "ask"
			default: // it is rejected, or left to a program that only Amp runs
				return "deny"
			}
			if !rule.Get("matches").Exists() && !rule.Get("context").Exists() {
				break
			}
		}
		return action
	})
}

func (im *importer) ampRuleIsForServer(rule gjson.Result) bool {
	spec := im.server.Spec
	fields := map[string]string{"url": spec.URL}
	if len(spec.Command) > 0 {
		fields = map[string]string{"command": spec.Command[0], "args": strings.Join(spec.Command[1:], " ")}
	}
	for _, m := range rawjson.Members(rule.Get("matches")) {
		value, has := fields[m.Key]
		if !has || !globMatches(gjson.Parse(m.Raw).String(), value) {
			return false
		}
	}
	return true
}
