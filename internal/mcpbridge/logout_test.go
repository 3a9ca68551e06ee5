package mcpbridge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"agentchat/internal/trace"
)

// revoking returns a vault that is logged in, and whose issuer has handle as its revocation endpoint.
func revoking(t *testing.T, handle http.HandlerFunc) *vault {
	endpoint := httptest.NewServer(handle)
	t.Cleanup(endpoint.Close)
	v := newVault(t, "/mcp").loggedIn(t)
	v.issuer.change(func() { v.issuer.lists += fmt.Sprintf(`,"revocation_endpoint":%q`, endpoint.URL) })
	return v
}

func (v *vault) logOut(ctx context.Context, t *testing.T) *host {
	h := v.host(t)
	had, err := h.Logout(ctx, v.Spec)
	equal(t, had, true)
	equal(t, err, nil)
	_, err = os.Stat(v.tokenFile())
	equal(t, os.IsNotExist(err), true)
	return h
}

func TestLogoutRevokesBothTokens(t *testing.T) {
	t.Parallel()
	forms := make(chan string, 2)
	v := revoking(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		forms <- string(body)
	})
	equal(t, v.logOut(t.Context(), t).said(trace.Warning), "")
	if len(forms) != 2 {
		t.Fatalf("%d tokens were revoked", len(forms))
	}
	contains(t, <-forms, "token=refresh-secret-1", "hint=refresh_token", "client_secret=registered-secret")
	contains(t, <-forms, "token=access-secret-1", "hint=access_token", "client_id=registered")
}

func TestLogoutForgetsTokensThatCannotBeRevoked(t *testing.T) {
	t.Parallel()
	v := revoking(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error":%q}`, r.FormValue("token")), http.StatusServiceUnavailable)
	})
	warning := v.logOut(t.Context(), t).said(trace.Warning)
	contains(t, warning, "could not be revoked", "503")
	equal(t, strings.Contains(warning, "secret"), false)

	ctx, cancel := context.WithCancel(t.Context())
	v = revoking(t, func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		cancel()
		<-r.Context().Done()
	})
	contains(t, v.logOut(ctx, t).said(trace.Warning), "could not be revoked")

	v = newVault(t, "/mcp").loggedIn(t)
	contains(t, v.logOut(t.Context(), t).said(trace.Note), "no way to revoke")
}

func TestLogoutShowsNoTokenToAnotherIssuer(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp").loggedIn(t)
	other := revoking(t, func(http.ResponseWriter, *http.Request) { t.Error("it was sent a token") })
	v.change(func() { v.issuer = other.issuer })
	contains(t, v.logOut(t.Context(), t).said(trace.Warning), "another issuer")
}
