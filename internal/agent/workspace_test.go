package agent

import (
	"testing"

	"agentchat/internal/base/rawjson"
)

func TestATestFileCanListTheWorkspace(t *testing.T) {
	env, _, _ := guardedEnv(t, `{}`)
	s := ServerList{"cases.yaml", rawjson.Object{{Key: "here", Raw: `{"workspace":true}`}}}
	for _, flag := range []*bool{nil, new(true)} { // -w adds no second one
		servers, err := env.Servers(t.Context(), ServerOptions{Workspace: flag, Listed: s})
		if err != nil || len(servers) != 1 {
			t.Fatalf("got %+v and %v", servers, err)
		}
		spec := servers[0].Spec
		if spec.Name != "here" || !spec.Workspace || spec.Problem != nil || spec.Dir != env.Folder.Dir {
			t.Errorf("got %+v", spec)
		}
	}
	servers, err := env.Servers(t.Context(), ServerOptions{Workspace: new(false), Listed: s})
	if err != nil || len(servers) != 0 {
		t.Errorf("--workspace=false gave %+v and %v", servers, err)
	}
}
