package mcpbridge

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"agentchat/internal/config/serverspec"
)

func TestIssuerAndResourceHoldOnRenewal(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	v.issuer.name = "https://id.example"
	v.resource = "api://vault"
	login := func() error { return v.host(t).Login(t.Context(), nil, v.Spec) }
	fails(t, login(), `"oauth": {"resource"`)
	v.OAuth.Resource = "api://vault"
	fails(t, login(), `"oauth": {"issuer"`, "https://id.example")
	v.OAuth.Issuer = "https://third.example"
	fails(t, login(), "oauth.issuer says")
	equal(t, len(v.issuer.logins), 0)

	v.OAuth.Issuer = "https://id.example"
	v.change(func() { v.resource = v.base })
	v.loggedIn(t).issuer.revoke("access")
	equal(t, v.host(t).with(v.Spec).names(), "a write")
	equal(t, v.issuer.grants[1].Get("grant_type"), "refresh_token")
	for _, form := range slices.Concat(v.issuer.logins, v.issuer.grants) {
		equal(t, form.Get("resource"), "api://vault")
	}

	namesake := newIssuer(t)
	namesake.name = "https://id.example"
	v.change(func() { v.issuer = namesake })
	fails(t, v.host(t).try(v.Spec), "has moved")
	equal(t, len(namesake.grants), 0)
}

func TestARefusalNamesItsSetting(t *testing.T) {
	t.Parallel()
	for code, setting := range map[string]string{"invalid_scope": `{"scopes"`, "invalid_target": `{"resource"`} {
		v := newVault(t, "/mcp")
		v.issuer.spoil = func(answer url.Values) { answer.Set("error", code) }
		fails(t, v.host(t).Login(t.Context(), nil, v.Spec), code, setting)
	}
}

func TestExactlyTheEntrysScopes(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	v.issuer.lists += `,"scopes_supported":["offline_access"]`
	equal(t, v.loggedIn(t).issuer.logins[0].Get("scope"), "read offline_access")
	for i, scopes := range []string{`["a","b"]`, `" a  b"`} {
		v.OAuth = serverspec.OAuthClient{}
		equal(t, json.Unmarshal([]byte(`{"scopes":`+scopes+"}"), &v.OAuth), nil)
		equal(t, v.loggedIn(t).issuer.logins[i+1].Get("scope"), "a b")
	}
}

func TestAnIssuerMustListPKCE(t *testing.T) {
	t.Parallel()
	for _, lists := range []string{"", `,"code_challenge_methods_supported":["plain"]`} {
		v := newVault(t, "/mcp")
		v.issuer.lists = lists
		fails(t, v.host(t).Login(t.Context(), nil, v.Spec), "PKCE")
		equal(t, len(v.issuer.logins), 0)
	}
}

func TestAServerWithNoMetadataNeedNotListPKCE(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	v.OAuth.Scopes = []string{"read"}
	guarded := v.gate
	v.gate = func(w http.ResponseWriter, r *http.Request, body string) bool {
		switch {
		case r.URL.Path == "/mcp":
			return guarded(w, r, body)
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			http.NotFound(w, r)
		default:
			r.URL.Path = strings.Replace(r.URL.Path, "/authorize", "/login", 1)
			r.Body = io.NopCloser(strings.NewReader(body))
			v.issuer.ServeHTTP(w, r)
		}
		return true
	}
	equal(t, v.loggedIn(t).host(t).with(v.Spec).names(), "a write")
}

func TestAnUntrustedCertificateSaysHowToTrustIt(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	secure := httptest.NewUnstartedServer(v.issuer)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	const cure = "if you trust the authority"
	fails(t, newHost(t).try(serverspec.Spec{URL: secure.URL}), cure)
	v.issuer.Server = secure
	fails(t, v.host(t).Login(t.Context(), nil, v.Spec), "authorization server", cure)
}
