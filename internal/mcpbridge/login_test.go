package mcpbridge

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/trace"
)

func TestLoginAndLogout(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/mcp", "/sse"} {
		v := newVault(t, path)
		var asked []string
		h := v.host(t, confirming("y", &asked))
		fails(t, h.try(v.Spec), "needs a login", "`agentchat mcp login vault`")
		equal(t, len(asked)+len(v.issuer.logins), 0)

		equal(t, h.Login(t.Context(), nil, v.Spec), nil)
		contains(t, h.said(trace.Note), v.issuer.URL+"/login?tenant=1&")
		login := v.issuer.logins[0]
		equal(t, login.Get("client_id")+" "+login.Get("scope")+" "+login.Get("resource"), "registered read "+v.base)
		equal(t, h.server().Restart(t.Context()), nil)
		equal(t, h.call("a", `{}`).Text, "echo:{}")
		if info, err := os.Stat(v.tokenFile()); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the file is not private: %v, %v", info, err)
		}

		other := v.Spec
		other.URL += "?tenant=2"
		fails(t, v.host(t).try(other), "needs a login")

		for _, want := range []bool{true, false} {
			had, err := v.host(t).Logout(t.Context(), v.Spec)
			equal(t, had, want)
			equal(t, err, nil)
		}
		fails(t, v.host(t).try(v.Spec), "needs a login")
	}
}

func TestLoginOnDemandIsOutsideTheStartsTimeLimit(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	h := v.host(t, func(o *Options) {
		browse := o.Browse
		o.LoginOnDemand, o.StartTimeout, o.Browse = true, time.Second, func(page string) error { time.Sleep(1200 * time.Millisecond); return browse(page) }
	})
	equal(t, h.with(v.Spec).names(), "a write")
}

func TestAPastedAddress(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	pages, typed := make(chan string, 1), 0
	h := v.host(t, func(o *Options) {
		o.Browse = func(page string) error { pages <- page; return nil }
		o.Ask = func(_ context.Context, q ask.Question) (string, error) {
			if typed++; typed == 1 {
				return "http://127.0.0.1/callback?code=x&state=of-another-login", nil
			}
			contains(t, q.Text, "not the answer")
			request, _ := http.NewRequest(http.MethodGet, <-pages, nil)
			response, err := v.issuer.Client().Transport.RoundTrip(request)
			if err != nil {
				return "", err
			}
			return ` "` + response.Header.Get("Location") + "#_=_\"\r", response.Body.Close()
		}
	})
	equal(t, h.Login(t.Context(), h.caller, v.Spec), nil)
	equal(t, h.with(v.Spec).names(), "a write")
}

func TestALoginThatGoesWrongStoresNothing(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*vault, *Options){
		"access_denied": func(v *vault, _ *Options) { v.issuer.spoil = func(a url.Values) { a.Set("error", "access_denied") } },
		"mismatch":      func(v *vault, _ *Options) { v.issuer.spoil = func(a url.Values) { a.Set("iss", v.base) } },
		"503":           func(v *vault, _ *Options) { v.issuer.down = true },
		"another":       func(v *vault, _ *Options) { v.resource = v.base + "/mc" },
		"cancelled":     func(_ *vault, o *Options) { o.Browse = nil; user(new([]ask.Question))(o) },
		"free the port": func(v *vault, _ *Options) { v.OAuth.CallbackPort = v.web.Listener.Addr().(*net.TCPAddr).Port },
		"local command": func(v *vault, _ *Options) { v.URL = "" },
		"Authorization": func(v *vault, _ *Options) { v.Headers = map[string]string{"authorization": "Bearer k"} },
	} {
		v := newVault(t, "/mcp")
		h := v.host(t, func(o *Options) { spoil(v, o) })
		err := h.Login(t.Context(), h.caller, v.Spec)
		fails(t, err, want)
		lacks(t, fault.Explain(err), "-secret")
		files, _ := os.ReadDir(v.tokens)
		equal(t, len(files), 0)
	}
	fails(t, newHost(t).Login(t.Context(), nil, newSite(t, oneTool, "/mcp").Spec), "asks for no login")
}

func TestRunsThatShareAnOldTokenRenewItOnce(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	v.issuer.lifetime = 1
	v.loggedIn(t).issuer.change(func() { v.issuer.lifetime = 3600 })
	var runs sync.WaitGroup
	for range 4 {
		h := v.host(t)
		runs.Go(func() {
			_, err := h.newServer(v.Spec).login.Token(t.Context(), "")
			equal(t, err, nil)
		})
	}
	runs.Wait()
	equal(t, v.host(t).with(v.Spec).names(), "a write")
	equal(t, len(v.issuer.grants), 2)
	equal(t, v.issuer.grants[1].Get("resource")+" "+v.issuer.grants[1].Get("client_secret"), v.base+" registered-secret")
}

func TestARejectedTokenIsRenewedSilentlyWhileThatIsPossible(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp").loggedIn(t)
	option, log := wireLog()
	h := v.host(t, option).with(v.Spec)
	v.issuer.revoke("access")
	equal(t, h.call("a", `{"echo":"access-secret-1"}`).Failed, false)
	equal(t, len(v.received("tools/call")), 1)

	v.issuer.revoke("access")
	v.issuer.change(func() { v.issuer.down = true })
	outage := h.call("a", `{}`)
	failed(t, outage, "could not be renewed", "503")
	v.issuer.change(func() { v.issuer.down = false })
	equal(t, h.call("a", `{}`).Failed, false)

	v.issuer.revoke("access")
	v.issuer.revoke("refresh")
	ended := h.call("a", `{}`)
	failed(t, ended, "needs a login", "mcp login vault")
	lacks(t, log()+outage.Text+ended.Text, "-secret")
}

func TestStepUpAsksFirst(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp").loggedIn(t)
	var asked []string
	failed(t, v.host(t, confirming("n", &asked)).with(v.Spec).call("write", `{}`), "lacks the permission write")
	equal(t, len(v.issuer.logins), 1)
	equal(t, v.host(t, confirming("y", &asked)).with(v.Spec).call("write", `{}`).Text, "echo:{}")
	contains(t, asked[1], "vault", "write")
	equal(t, v.issuer.logins[1].Get("scope"), "read write")
	equal(t, len(v.received("tools/call")), 1)
}

func TestAStepUpWithNoTerminalIsCuredByTheLoginThatItNames(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp").loggedIn(t)
	h := v.host(t).with(v.Spec)
	failed(t, h.call("write", `{}`), "agentchat mcp login vault")
	v.loggedIn(t)
	equal(t, h.call("write", `{}`).Text, "echo:{}")
}

func TestNothingOfOneIssuersGoesToAnother(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	v.OAuth = serverspec.OAuthClient{ClientID: "given", ClientSecret: "given-secret", Scopes: []string{"mine"}}
	first := v.loggedIn(t).issuer
	equal(t, first.logins[0].Get("scope")+" "+first.grants[0].Get("client_secret"), "mine given-secret")
	h := v.host(t)
	stored, _ := os.ReadFile(v.tokenFile())
	lacks(t, string(stored), "given-secret")

	v.change(func() { v.issuer = newIssuer(t) })
	fails(t, h.try(v.Spec), "needs a login")
	fails(t, h.Login(t.Context(), nil, v.Spec), "secret was for "+first.URL, "logout")
	equal(t, len(v.issuer.grants), 0)
	_, _ = h.Logout(t.Context(), v.Spec)
	v.loggedIn(t)
}

func TestAStoredLoginThatCannotBeReadIsNamed(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp")
	for content, want := range map[string]string{`{"version":2}`: "upgrade agentchat", `{"vers`: "damaged"} {
		h := v.host(t)
		path := v.tokenFile()
		equal(t, store.Write(path, []byte(content)), nil)
		fails(t, h.try(v.Spec), path, want)
	}
}
