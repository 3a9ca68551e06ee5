package serverspec

import "testing"

func TestSecretsWithoutATellingName(t *testing.T) {
	const token = "ZjQ3YTk1YzItOWQ0MS00YjE3"
	for _, c := range []struct {
		before, word string
		want         bool
	}{
		{"", "https://example.com/s/" + token + "/mcp", true},
		{"", "https://example.com/mcp?id=" + token, true},
		{"", "HOOK=https://example.com/" + token, true},
		{"", "NOTION=" + token, true},
		{"", "GITHUB_PAT=hush", true},
		{"", "DB_PWD=hush", true},
		{"-c", "serve --token hush", true},
		{"-c", "serve --root .", false},
		{"", "https://example.com/v1/mcp?team=7", false},
		{"", "DB_PATH=/srv/data/2026/a-long-name.db", false},
		{"", "mcp-server-time==2025.8.4.post1.dev20250804", false},
	} {
		if got := IsSecretWord(c.before, c.word); got != c.want {
			t.Errorf("%q after %q: got %v, want %v", c.word, c.before, got, c.want)
		}
	}
}
