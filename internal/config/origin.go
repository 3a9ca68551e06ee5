package config

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

const originKey = "imported"

// An origin is what a copied entry keeps of the files around it. The settings stay in their host's own form,
// since only its patterns can say which tools they cover, and are read as they were there.
type origin struct {
	From     string            `json:"from"`
	Settings []json.RawMessage `json:"settings,omitempty"`
	Inputs   []json.RawMessage `json:"inputs,omitempty"`
}

// keep adds the settings of file that restrict tools of the server called name.
func (o *origin) keep(name string, file gjson.Result, x *expander) {
	var probe Server
	probe.Spec.Name = name
	_ = probe.importRestrictions(gjson.Result{}, file, x) // the caller has the same error
	if len(probe.Restrictions) == 0 {
		return
	}
	agent := cmp.Or(file.Get("default_agent").Str, "build")
	var kept rawjson.Object
	for _, path := range [][]string{
		{"excludeTools"}, {"tools"}, {"permissions", "deny"}, {"permissions", "ask"}, {"options", "disabled_tools"},
		{"permission"}, {"default_agent"}, {"agent", agent, "tools"}, {"agent", agent, "permission"},
		{"agent", "default_profile"}, {"agent", "profiles"}, {"agent", "tool_permissions"},
		{"amp.tools.disable"}, {"amp.tools.enable"}, {"amp.permissions"},
	} {
		copyPath(&kept, file, path)
	}
	o.Settings = append(o.Settings, json.RawMessage(kept.String()))
}

func copyPath(to *rawjson.Object, from gjson.Result, path []string) {
	value := rawjson.Members(from).Get(path[0])
	if len(path) == 1 {
		if value.Exists() {
			to.Set(path[0], value.Raw)
		}
		return
	}
	inner := rawjson.Members(to.Get(path[0]))
	copyPath(&inner, value, path[1:])
	if len(inner) > 0 {
		to.Set(path[0], inner.String())
	}
}

func usedInputs(inputs []gjson.Result, entry gjson.Result) (used []json.RawMessage) {
	for _, input := range inputs {
		if strings.Contains(entry.Raw, "input:"+input.Get("id").Str+"}") {
			used = append(used, json.RawMessage(input.Raw))
		}
	}
	return used
}

// ServerNames returns the keys of the servers in the config file.
func (f *File) ServerNames() (names []string) {
	list, _ := serverList(gjson.ParseBytes(f.JSON))
	for _, m := range rawjson.Members(list) {
		names = append(names, m.Key)
	}
	return names
}
