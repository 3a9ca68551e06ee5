package serverspec

import "testing"

func TestEnvironmentLeavesSecretsOut(t *testing.T) {
	spec := Spec{Command: []string{"db"}, Env: map[string]string{
		"ROLE":      "test",
		"API_TOKEN": "short",
		"GH":        "abc_0123456789abcdefghij",
		"DATABASE":  "postgres://me:hunter2@db.example/shop?password=hunter2",
	}}
	want := `["API_TOKEN","DATABASE=postgres://db.example/shop","GH","ROLE=test"]`
	if got := spec.Environment(); got != want {
		t.Errorf("got %s", got)
	}
	if got := (Spec{Command: spec.Command}).Environment(); got != "" {
		t.Errorf("got %s", got)
	}
}
