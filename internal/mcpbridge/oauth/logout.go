package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/base/store"
	"agentchat/internal/trace"
)

const revokeWait = 10 * time.Second // for finding the endpoint and revoking both tokens

// Logout forgets the login, and reports whether there was one. Then it has the issuer revoke the tokens,
// and tells events how that went.
func (c *Client) Logout(ctx context.Context, events trace.Sink) (had bool, err error) {
	path := c.grantPath()
	if _, err := os.Stat(path); c.spec.URL == "" || err != nil {
		return false, nil
	}
	var g grant
	var failure error
	err = store.Locked(path, func() error {
		g, failure = c.loadGrant() // under the lock, or a renewal could replace the tokens
		return os.Remove(path)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	offered := true
	if failure == nil && (g.AccessToken != "" || g.RefreshToken != "") {
		offered, failure = c.revoke(ctx, g)
	}
	const hint = "to end agentchat's access, use the provider's settings"
	if failure != nil {
		text := fmt.Sprintf("the tokens are forgotten, but could not be revoked: %v", c.showableError(failure))
		events(trace.Event{Type: trace.Warning, Text: text, Hint: hint})
	} else if !offered {
		events.Sayf(trace.Note, "the provider offers no way to revoke the tokens; %s", hint)
	}
	return true, nil
}

// revoke follows RFC 7009, and reports whether g's issuer offers that.
func (c *Client) revoke(ctx context.Context, g grant) (offered bool, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, revokeWait, fmt.Errorf("no answer in %v", revokeWait))
	defer cancel()
	spec := c.spec
	spec.OAuth.Resource = "" // a revocation names none
	a, err := newAuthority(spec)
	if err != nil {
		return false, err
	}
	defer a.close()
	a.observe = c.Observe
	a.metadataURL = g.MetadataURL
	a.resource = g.Resource
	handler, _ := a.handler(g, "")
	issuer, err := a.issuerMetadata(ctx, handler)
	if err != nil {
		return false, cmp.Or(context.Cause(ctx), err)
	}
	if !a.sameIssuer(g, issuer) {
		return false, errors.New("the server now names another issuer, which must not see them")
	}
	if issuer.RevocationEndpoint == "" {
		return false, nil
	}
	if a.given.Issuer != "" && !sameHost(issuer.RevocationEndpoint, issuer.TokenEndpoint) {
		// With oauth.issuer set, anyone can claim the name, and only the token endpoint is known from the login.
		return false, errors.New("its revocation endpoint is not on the host that issued them")
	}
	refreshErr := a.revokeToken(ctx, issuer, g, "refresh_token", g.RefreshToken)
	accessErr := a.revokeToken(ctx, issuer, g, "access_token", g.AccessToken)
	return true, cmp.Or(refreshErr, accessErr)
}

func (a *authority) revokeToken(
	ctx context.Context, issuer *transport.AuthServerMetadata, g grant, kind, token string,
) error {
	if token == "" {
		return nil
	}
	secret := a.clientSecret(g)
	method := revocationAuthMethod(issuer, g)
	basic := secret != "" && method == "client_secret_basic"
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	if !basic {
		form.Set("client_id", g.ClientID)
	}
	if secret != "" && method == "client_secret_post" {
		form.Set("client_secret", secret)
	}
	body := strings.NewReader(form.Encode())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, issuer.RevocationEndpoint, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if basic {
		request.SetBasicAuth(url.QueryEscape(g.ClientID), url.QueryEscape(secret))
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 == 2 {
		return nil
	}
	var refusal transport.OAuthError
	_ = json.NewDecoder(io.LimitReader(response.Body, maxMetadata)).Decode(&refusal) // the status is enough
	return fmt.Errorf("the answer for the %s was HTTP %d %s",
		strings.ReplaceAll(kind, "_", " "), response.StatusCode,
		cmp.Or(refusal.ErrorCode, http.StatusText(response.StatusCode)))
}

// revocationAuthMethod is the method that g's client registered, or else one that the issuer lists.
func revocationAuthMethod(issuer *transport.AuthServerMetadata, g grant) string {
	listed := issuer.RevocationEndpointAuthMethodsSupported
	if len(listed) == 0 {
		listed = issuer.TokenEndpointAuthMethodsSupported
	}
	switch {
	case g.AuthMethod != "":
		return g.AuthMethod
	case slices.Contains(listed, "client_secret_basic") && !slices.Contains(listed, "client_secret_post"):
		return "client_secret_basic"
	}
	return "client_secret_post"
}

func sameHost(first, second string) bool {
	a, errA := url.Parse(first)
	b, errB := url.Parse(second)
	return errA == nil && errB == nil && strings.EqualFold(a.Host, b.Host)
}
