package agent

import (
	"testing"

	"agentchat/internal/front/suite"
)

func TestATestFileCanListTheWorkspace(t *testing.T) {
	env, _, _ := guardedEnv(t, `{}`)
	const text = "mcpServers: {here: {workspace: true}}\ncases: [{name: a, tool: read_file}]\n"
	s, err := suite.Parse("cases.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range []*bool{nil, new(true)} { // -w adds no second one
		servers, err := env.Servers(t.Context(), ServerOptions{Workspace: flag, suite: s})
		if err != nil || len(servers) != 1 {
			t.Fatalf("got %+v and %v", servers, err)
		}
		spec := servers[0].Spec
		if spec.Name != "here" || !spec.Workspace || spec.Problem != nil || spec.Dir != env.Folder.Dir {
			t.Errorf("got %+v", spec)
		}
	}
	servers, err := env.Servers(t.Context(), ServerOptions{Workspace: new(false), suite: s})
	if err != nil || len(servers) != 0 {
		t.Errorf("--workspace=false gave %+v and %v", servers, err)
	}
}
