package main

import (
	"slices"
	"strings"
	"testing"
)

func TestWhichSavedFlagsComeBack(t *testing.T) {
	setup := savedSetup{Folder: "here", Flags: []savedFlag{
		{Name: "model", Value: "m"}, {Name: "provider", Value: "ollama"}, {Name: "workspace", Value: "true"},
		{Name: "mcp", Value: "./serve"}, {Name: "mcp", Withheld: true}, {Name: "mcp-config", Value: "gone.json", Digest: "1"},
		{Name: "sandbox", Value: "true"}, {Name: "sandbox-net", Value: "true"},
	}}
	for _, c := range []struct{ folder, given, want string }{
		{"here", "", "model provider workspace mcp sandbox sandbox-net"},
		{"here", "model mcp", "provider workspace sandbox sandbox-net"},
		{"here", "base-url sandbox", "workspace mcp"},
		{"elsewhere", "", "model provider sandbox"},
	} {
		kept, _ := setup.flagsFor(c.folder, func(name string) bool { return slices.Contains(strings.Fields(c.given), name) }, false)
		var names []string
		for _, flag := range kept {
			names = append(names, flag.name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("in %s with %q: got %s, want %s", c.folder, c.given, got, c.want)
		}
	}
}
