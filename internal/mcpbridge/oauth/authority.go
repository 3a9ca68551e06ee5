package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config/serverspec"
)

const (
	requestWait = 30 * time.Second // for each request to an authorization server
	maxMetadata = 1 << 20
)

// An authority is the way to a server's authorization server. The library speaks to that;
// finding the server's own metadata is done here, since it skips the root and the scopes.
type authority struct {
	server  *url.URL
	pool    *http.Transport
	client  *http.Client
	given   serverspec.OAuthClient
	observe func(*http.Request, *http.Response, error) // may be nil

	unreachable atomic.Pointer[error] // the last request that got no response

	metadataURL string   // "" for a server of 2025-03-26, which is its own authorization server
	resource    string   // the server's name in that metadata
	scopes      []string // all that the server lists
}

// newAuthority returns an authority that has yet to discover anything. The caller closes it.
func newAuthority(spec serverspec.Spec) (*authority, error) {
	server, err := url.Parse(spec.URL)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	a := &authority{
		server: server,
		pool:   http.DefaultTransport.(*http.Transport).Clone(),
		given:  spec.OAuth,
	}
	a.resource = a.origin()
	a.client = &http.Client{Transport: a, Timeout: requestWait, CheckRedirect: checkRedirect}
	return a, nil
}

// authority is newAuthority for the client's server, with its exchanges observed.
func (c *Client) authority() (*authority, error) {
	a, err := newAuthority(c.spec)
	if err != nil {
		return nil, err
	}
	a.observe = c.Observe
	return a, nil
}

func (a *authority) close() { a.pool.CloseIdleConnections() }

func (a *authority) origin() string { return a.server.Scheme + "://" + a.server.Host }

func (a *authority) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.send(request)
	if a.observe != nil {
		a.observe(request, response, err)
	}
	if err != nil {
		if hint := fault.CertificateHint(err); hint != "" {
			err = fault.WithHint(err, hint)
		}
		a.unreachable.Store(&err)
	}
	return response, err
}

func (a *authority) send(request *http.Request) (_ *http.Response, err error) {
	if err := a.checkHTTPS(request.URL); err != nil {
		return nil, err
	}
	if a.given.Resource != "" && request.Method == http.MethodPost {
		request, err = withResource(request, a.given.Resource)
		if err != nil {
			return nil, err
		}
	}
	return a.pool.RoundTrip(request)
}

// checkHTTPS wants HTTPS, but for a plain server's own host and, if that is this machine, this machine's other names.
func (a *authority) checkHTTPS(address *url.URL) error {
	bothPlain := address.Scheme == "http" && a.server.Scheme == "http"
	sameMachine := address.Hostname() == a.server.Hostname() || (isLoopback(address) && isLoopback(a.server))
	if address.Scheme == "https" || (bothPlain && sameMachine) {
		return nil
	}
	return fault.WithHint(fmt.Errorf("its login uses %s://%s, which is not HTTPS", address.Scheme, address.Host),
		"tell whoever runs the server")
}

// discover reads the server's metadata from where its challenge said, or else from the usual places.
func (a *authority) discover(ctx context.Context, advertised string) error {
	root := a.origin() + "/.well-known/oauth-protected-resource"
	places := slices.Compact([]string{root + strings.TrimSuffix(a.server.EscapedPath(), "/"), root})
	if advertised != "" {
		places = []string{advertised}
	}
	for _, place := range places {
		var metadata struct {
			Resource string   `json:"resource"`
			Scopes   []string `json:"scopes_supported"`
		}
		if err := a.fetch(ctx, place, &metadata); err != nil {
			return fmt.Errorf("cannot read its login metadata: %w", withoutURL(err))
		}
		if metadata.Resource == "" {
			continue
		}
		if !a.covers(metadata.Resource) && metadata.Resource != a.given.Resource {
			err := fmt.Errorf("its login is for another server, %s", textutil.Brief(metadata.Resource, 200))
			return fault.WithHint(err,
				`if you trust it, give that address instead, or name it as "oauth": {"resource": …} in the entry`)
		}
		a.metadataURL = place
		a.resource = metadata.Resource
		a.scopes = metadata.Scopes
		break
	}
	return nil
}

// fetch leaves into as it is if there is no such document.
func (a *authority) fetch(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		// Some sites answer any path with a page.
		_ = json.NewDecoder(io.LimitReader(response.Body, maxMetadata)).Decode(into)
	}
	return nil
}

// covers reports whether resource is the server, or a path above it.
func (a *authority) covers(resource string) bool {
	named, err := url.Parse(resource)
	return err == nil && named.Scheme == a.server.Scheme && strings.EqualFold(named.Host, a.server.Host) &&
		strings.HasPrefix(a.server.Path+"/", strings.TrimSuffix(named.Path, "/")+"/")
}

// handler returns the library's client of the authorization server, acting as g's client, and where it puts a token.
func (a *authority) handler(g grant, redirect string) (*transport.OAuthHandler, transport.TokenStore) {
	tokens := transport.NewMemoryTokenStore()
	config := transport.OAuthConfig{
		ClientID:                     g.ClientID,
		ClientSecret:                 a.clientSecret(g),
		TokenEndpointAuthMethod:      g.AuthMethod,
		CredentialsIssuer:            g.Issuer,
		RedirectURI:                  redirect,
		Scopes:                       g.Scopes,
		PKCEEnabled:                  true,
		ProtectedResourceMetadataURL: a.metadataURL,
		SkipIssuerMetadataValidation: a.given.Issuer != "", // issuerMetadata checks that name instead
		HTTPClient:                   a.client,
		TokenStore:                   tokens,
	}
	handler := transport.NewOAuthHandler(config)
	handler.SetBaseURL(a.resource)
	return handler, tokens
}

// clientSecret prefers the entry's secret to a stored one, if it is for g's client.
func (a *authority) clientSecret(g grant) string {
	if g.ClientID == a.given.ClientID {
		return cmp.Or(a.given.ClientSecret, g.ClientSecret)
	}
	return g.ClientSecret
}

func checkRedirect(_ *http.Request, via []*http.Request) error {
	if via[0].Method != http.MethodGet || len(via) > 5 { // a POST carries secrets
		return http.ErrUseLastResponse
	}
	return nil
}

func isLoopback(address *url.URL) bool {
	return address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}
