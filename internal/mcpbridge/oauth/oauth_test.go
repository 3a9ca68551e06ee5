package oauth

import (
	"strings"
	"testing"
	"time"

	"agentchat/internal/base/redact"
	"agentchat/internal/config/serverspec"
)

func TestWhereALoginMayLead(t *testing.T) {
	for pair, allowed := range map[string]bool{
		"https://a.example https://b.example": true, "https://a.example http://a.example": false, "https://a.example http://localhost": false,
		"http://localhost:1 http://127.0.0.1:2": true, "http://box:1 http://box:2": true, "http://box http://localhost": false, "http://box file:///x": false,
	} {
		server, page, _ := strings.Cut(pair, " ")
		a, _ := newAuthority(serverspec.Spec{URL: server})
		if _, err := a.checkLoginPage(page); (err == nil) != allowed {
			t.Errorf("%s: %v", pair, err)
		}
	}
}

func TestAStoredLoginOfFormat1Opens(t *testing.T) {
	var secrets redact.Redactor
	g, err := New(serverspec.Spec{URL: "https://mcp.example.com/mcp"}, "testdata/logins-v1", &secrets).loadGrant()
	got := strings.Join(append(g.Scopes, g.Issuer, g.Resource, g.MetadataURL, g.ClientID, g.ClientSecret, g.AuthMethod, g.AccessToken, g.RefreshToken, g.Expires.Format(time.DateOnly)), " ")
	want := "read https://login.example.com https://mcp.example.com/mcp https://mcp.example.com/.well-known/oauth-protected-resource/mcp sample-client sample-secret client_secret_post sample-access sample-refresh 2030-01-02"
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	if shown := secrets.Text("sample-secret sample-access sample-refresh"); strings.Contains(shown, "sample") {
		t.Errorf("a log would show %s", shown)
	}
}
