package mcpbridge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/store"
)

// An issuer is an authorization server. Each refresh token is good for one use.
type issuer struct {
	*httptest.Server
	mu       sync.Mutex
	logins   []url.Values // the query of each visit to the login page
	grants   []url.Values // the form of each request for a token
	issued   int
	scopes   map[string]string // of the tokens that are good
	lifetime int
	down     bool
	name     string // if it is not its URL
	lists    string // more fields of its metadata
	spoil    func(answer url.Values)
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{scopes: map[string]string{}, lifetime: 3600, lists: `,"code_challenge_methods_supported":["S256"]`}
	i.Server = httptest.NewServer(i)
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) change(apply func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	apply()
}

func (i *issuer) revoke(kind string) {
	i.change(func() { delete(i.scopes, fmt.Sprintf("%s-secret-%d", kind, i.issued)) })
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	_ = r.ParseForm()
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		_, _ = fmt.Fprintf(w, `{"issuer":%[2]q%[3]s,"authorization_endpoint":"%[1]s/login?tenant=1","token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register"}`, i.URL, cmp.Or(i.name, i.URL), i.lists)
	case "/register":
		_, _ = fmt.Fprint(w, `{"client_id":"registered","client_secret":"registered-secret"}`)
	case "/login":
		i.logins = append(i.logins, r.Form)
		answer := url.Values{"code": {"code-secret"}, "state": {r.Form.Get("state")}, "iss": {cmp.Or(i.name, i.URL)}}
		if i.spoil != nil {
			i.spoil(answer)
		}
		http.Redirect(w, r, r.Form.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	case "/token":
		i.token(w, r.Form)
	default:
		http.NotFound(w, r)
	}
}

func (i *issuer) token(w http.ResponseWriter, form url.Values) {
	if i.grants = append(i.grants, form); i.down {
		http.Error(w, "cannot serve "+form.Encode(), http.StatusServiceUnavailable)
		return
	}
	scope, good := i.scopes[form.Get("refresh_token")]
	delete(i.scopes, form.Get("refresh_token"))
	if form.Has("code") {
		login := i.logins[len(i.logins)-1]
		scope, good = login.Get("scope"), transport.GenerateCodeChallenge(form.Get("code_verifier")) == login.Get("code_challenge")
	}
	if !good {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	i.issued++
	access, refresh := fmt.Sprint("access-secret-", i.issued), fmt.Sprint("refresh-secret-", i.issued)
	i.scopes[access], i.scopes[refresh] = scope, scope
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"token_type":"bearer","expires_in":%d}`, access, refresh, i.lifetime)
}

// A vault is a site that wants a token with the scope "read", and "write" for the tool of that name.
type vault struct {
	*site
	issuer   *issuer
	resource string
	tokens   string // the folder that its hosts share
}

func newVault(t *testing.T, path string) *vault {
	v := &vault{site: newSite(t, script{Tools: []string{tool("a"), tool("write")}}, path), issuer: newIssuer(t), tokens: t.TempDir()}
	v.Name, v.resource = "vault", v.base
	v.gate = func(w http.ResponseWriter, r *http.Request, body string) bool {
		v.stub.mu.Lock()
		trusted, resource := v.issuer, v.resource
		v.stub.mu.Unlock()
		var scope string
		trusted.change(func() { scope = trusted.scopes[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] })
		switch {
		case r.URL.Path == "/.well-known/oauth-protected-resource":
			_, _ = fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q],"scopes_supported":["read"]}`, resource, trusted.URL)
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			http.NotFound(w, r)
		case scope == "":
			http.Error(w, "not good: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		case strings.Contains(body, `"name":"write"`) && !strings.Contains(scope, "write"):
			w.Header().Set("WWW-Authenticate", `Bearer error_description="a, scope=b", error="insufficient_scope", scope=write`)
			w.WriteHeader(http.StatusForbidden)
		default:
			return false
		}
		return true
	}
	return v
}

func (v *vault) change(apply func()) {
	v.stub.mu.Lock()
	defer v.stub.mu.Unlock()
	apply()
}

// host returns another run of agentchat for the same user, who has a browser.
func (v *vault) host(t *testing.T, change ...func(*Options)) *host {
	return newHost(t, append([]func(*Options){func(o *Options) {
		o.TokenDir, o.Browse = v.tokens, func(page string) error {
			response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(page)
			if err == nil {
				err = response.Body.Close()
			}
			return err
		}
	}}, change...)...)
}

func (v *vault) loggedIn(t *testing.T) *vault {
	t.Helper()
	if err := v.host(t).Login(t.Context(), nil, v.Spec); err != nil {
		t.Fatal(err)
	}
	return v
}

// confirming gives answer to each choice, and pastes nothing.
func confirming(answer string, asked *[]string) func(*Options) {
	return func(o *Options) {
		o.Ask = func(ctx context.Context, q ask.Question) (string, error) {
			if q.Choices == nil {
				<-ctx.Done()
				return "", ctx.Err()
			}
			*asked = append(*asked, q.Text)
			return answer, nil
		}
	}
}

func (v *vault) tokenFile() string { return filepath.Join(v.tokens, store.Digest(v.URL)+".json") }
