package process

import (
	"slices"
	"testing"

	"agentchat/internal/base/redact"
)

func TestSettingsOutlastTheFilterForSecrets(t *testing.T) {
	path := "SSL_KEY_DIR=" + t.TempDir()
	got := WithoutSecrets([]string{
		path, "USE_AUTH=false", "SECRET=/k3xq/Zq7", "GIT_CONFIG_COUNT=3",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic abc",
		"GIT_CONFIG_KEY_1=url.https://token@example.com/.insteadOf", "GIT_CONFIG_VALUE_1=https://example.com/",
		"GIT_CONFIG_KEY_2=user.name", "GIT_CONFIG_VALUE_2=Heron",
	}, &redact.Redactor{})
	want := []string{
		path, "USE_AUTH=false", "GIT_CONFIG_KEY_0=user.name", "GIT_CONFIG_VALUE_0=Heron", "GIT_CONFIG_COUNT=1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
