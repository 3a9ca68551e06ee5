package config

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
)

func isVSCodeSandbox(sandbox gjson.Result) bool {
	return sandbox.Get("filesystem").IsObject() || sandbox.Get("network").IsObject()
}

// vsCode turns VS Code's sandbox, which the file and the entry may both describe, into ours.
func (im *importer) vsCode() {
	im.disableIf(im.file.Get(`chat\.mcp\.access`).Str == "none")
	im.disableIf(im.file.Get(`chat\.mcp\.enabled`).Type == gjson.False)
	own := im.entry.Get("sandbox")
	enabled := im.entry.Get("sandboxEnabled")
	if !enabled.Bool() && (enabled.Exists() || !isVSCodeSandbox(own)) {
		return
	}
	if im.server.Grants == nil {
		im.server.Grants = &Grants{}
	}
	for _, sandbox := range []gjson.Result{im.file.Get("sandbox"), im.file.Get("mcp.sandbox"), own} {
		for _, part := range []string{"filesystem", "network"} {
			for _, m := range rawjson.Members(sandbox.Get(part)) {
				im.vsCodeSetting(m.Key, texts(gjson.Parse(m.Raw)))
			}
		}
	}
}

func (im *importer) vsCodeSetting(key string, values []string) {
	grants := im.server.Grants
	switch {
	case len(values) == 0:
	case key == "allowWrite":
		grants.Write = append(grants.Write, im.paths(values)...)
	case key == "allowRead":
		grants.Read = append(grants.Read, im.paths(values)...)
	case key == "allowedDomains" && slices.Contains(values, "*"):
		grants.Net = true
	default:
		err := fmt.Errorf("its sandbox sets %s, which agentchat's sandbox cannot enforce", key)
		im.problem = fault.WithHint(err,
			`list the server in a file of your own, with "sandbox": {"read": [DIR], "write": [DIR], "net": false}`)
	}
}

func (im *importer) paths(written []string) (paths []string) {
	for _, path := range written {
		path, err := im.x.expandText(path)
		if err != nil {
			im.problem = err
		}
		paths = append(paths, im.x.resolvePath(path))
	}
	return paths
}
