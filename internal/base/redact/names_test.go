package redact

import "testing"

func TestEachUseOfANameHasItsOwnStrictness(t *testing.T) {
	for _, c := range []struct {
		name                 string
		may, variable, field bool
	}{
		{"DB_PASSWORD", true, true, true},
		{"apiKey", true, true, true},
		{"credentials", true, true, true},
		{"key", true, true, false},
		{"max_tokens", true, true, false},
		{"GITHUB_PAT", true, true, false},
		{"GIT_AUTHOR_NAME", true, false, false},
		{"KEYBOARD", true, false, false},
		{"pin", false, false, true},
		{"密码", false, false, true},
		{"NODE_PATH", false, false, false},
	} {
		got := [3]bool{MayNameSecret(c.name), IsSecretVariable(c.name), IsSecretField(c.name)}
		if got != [3]bool{c.may, c.variable, c.field} {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
