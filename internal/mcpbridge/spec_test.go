package mcpbridge

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestAServerGetsOnlyTheBaseEnvironmentAndItsArgumentsAsTyped(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "private")
	t.Setenv("XDG_DATA_HOME", "/data")
	t.Setenv("no_proxy", "localhost")
	t.Setenv("LANG", "ours")
	p := local(t, script{})
	p.Command = slices.Concat([]string{"cmd", "/c"}, p.Command, []string{"two words", "$(x); *"})
	p.Env, p.Dir = map[string]string{"Given": "yes", "LANG": "theirs"}, t.TempDir()
	newHost(t).with(p.Spec)
	start := p.entries("start")[0]
	contains(t, start.Get("env").Raw, `"XDG_DATA_HOME=/data"`, `"no_proxy=localhost"`, `"Given=yes"`, `"LANG=theirs"`)
	lacks(t, start.Get("env").Raw, "private", "LANG=ours")
	equal(t, start.Get("args").Raw, `["two words","$(x); *"]`)
	equal(t, filepath.Base(start.Get("dir").Str), filepath.Base(p.Dir))
}

func TestTheCommandIsLookedForInTheServersOwnPath(t *testing.T) {
	p := local(t, script{Tools: []string{tool("a")}})
	p.Env, p.Command[0] = map[string]string{"PATH": filepath.Dir(p.Command[0])}, filepath.Base(p.Command[0])
	equal(t, newHost(t).with(p.Spec).names(), "a")
}
