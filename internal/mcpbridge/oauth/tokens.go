// Package oauth logs in to remote MCP servers, and stores and renews their tokens.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config/serverspec"
)

const (
	grantVersion = 1
	expiryMargin = 10 * time.Second // a token this near its end is renewed first
	// refreshWait is shorter than the time for which other processes wait for the file.
	refreshWait = 9 * time.Second
)

// A Client holds the login of one server. It is safe for concurrent use, and shares its file with other processes.
type Client struct {
	// Observe, if set, is told of each HTTP exchange. It must leave the bodies unread.
	Observe func(*http.Request, *http.Response, error)

	spec    serverspec.Spec
	dir     string
	secrets *redact.Redactor
}

// New returns a Client that keeps its file in dir, and adds each secret that it meets to secrets.
// If dir is empty, it has no token and cannot log in.
func New(spec serverspec.Spec, dir string, secrets *redact.Redactor) *Client {
	return &Client{spec: spec, dir: dir, secrets: secrets}
}

// A grant is the stored login of one server's URL. All of it belongs to Issuer, and is shown to no other.
type grant struct {
	Server      string `json:"server"` // for whoever looks in the folder
	Issuer      string `json:"issuer"`
	TokenURL    string `json:"tokenUrl,omitempty"`
	Resource    string `json:"resource"`
	MetadataURL string `json:"metadataUrl,omitempty"`

	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret,omitempty"` // from a registration; one from a config file stays there
	AuthMethod   string `json:"authMethod,omitempty"`

	// Scopes is what the next login asks for: those of the last, and any found lacking since.
	Scopes       []string  `json:"scopes,omitempty"`
	Demanded     []string  `json:"demanded,omitempty"` // those of Scopes that a call was refused for
	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	Expires      time.Time `json:"expires,omitzero"`
}

func (g *grant) setToken(token *transport.Token) {
	g.AccessToken = token.AccessToken
	g.RefreshToken = token.RefreshToken
	g.Expires = token.ExpiresAt
}

// fresh reports whether g's token can be sent without renewing it.
func (g *grant) fresh(rejected string) bool {
	return g.AccessToken != rejected && (g.Expires.IsZero() || time.Until(g.Expires) > expiryMargin)
}

func (c *Client) grantPath() string {
	return filepath.Join(c.dir, store.Digest(c.spec.URL)+".json")
}

// loadGrant reads the file each time, since another process may have logged in, out or renewed.
func (c *Client) loadGrant() (grant, error) {
	if c.dir == "" {
		return grant{}, nil
	}
	g, err := store.Load[grant](c.grantPath(), grantVersion)
	c.secrets.Add(redact.LogMark, g.AccessToken, g.RefreshToken, g.ClientSecret)
	return g, err
}

// StoredToken returns the access token as it is on disk, or "".
func (c *Client) StoredToken() string {
	g, _ := c.loadGrant()
	return g.AccessToken
}

// Token returns the access token to send, renewed if it is old or is the one that was rejected.
// It returns "" if only a login can help.
func (c *Client) Token(ctx context.Context, rejected string) (string, error) {
	g, err := c.loadGrant()
	if err == nil && g.RefreshToken != "" && !g.fresh(rejected) {
		g, err = c.renew(ctx, g)
		if err != nil {
			err = fmt.Errorf("its login could not be renewed: %w", c.showableError(err))
			err = fault.WithHint(err, cmp.Or(fault.Hint(err), "try again, or "+c.loginHint()))
		}
	}
	if err != nil || g.AccessToken == rejected {
		return "", err
	}
	return g.AccessToken, nil
}

// renew spends old's refresh token, which may be good for one use only. So it is done under
// the file's lock, and is seen through even if ctx ends.
func (c *Client) renew(ctx context.Context, old grant) (g grant, _ error) {
	a, err := c.authority()
	if err != nil {
		return old, err
	}
	defer a.close()
	a.metadataURL = old.MetadataURL
	a.resource = old.Resource
	handler, _ := a.handler(old, "")
	issuer, err := a.issuerMetadata(ctx, handler)
	if err != nil {
		return old, err
	}
	if old.Issuer == issuer.Issuer && !a.sameIssuer(old, issuer) {
		return old, fault.WithHint(errors.New("its issuer's token endpoint has moved"), c.loginHint())
	}
	err = store.Locked(c.grantPath(), func() (err error) {
		g, err = c.loadGrant()
		if err != nil || g.AccessToken != old.AccessToken || g.RefreshToken != old.RefreshToken {
			return err // another request or process came first
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshWait)
		defer cancel()
		token, err := handler.RefreshToken(ctx, g.RefreshToken)
		switch {
		case err == nil:
			g.setToken(token)
			c.secrets.Add(redact.LogMark, g.AccessToken, g.RefreshToken)
		case isRevoked(err):
			g.setToken(&transport.Token{})
		default:
			return err
		}
		return store.Save(c.grantPath(), grantVersion, g)
	})
	return g, err
}

// isRevoked reports whether a renewal failed in a way that only a new login can cure.
func isRevoked(err error) bool {
	answer, _ := errors.AsType[transport.OAuthError](err)
	final := []string{"invalid_grant", "invalid_client", "unauthorized_client", "unsupported_grant_type"}
	return slices.Contains(final, answer.ErrorCode) || errors.Is(err, transport.ErrAuthorizationServerChanged)
}

// rememberScopes notes what a server found lacking, so that a login from another process asks for it.
func (c *Client) rememberScopes(scopes []string) {
	if g, err := c.loadGrant(); err == nil && g.Issuer != "" {
		// If this fails, the server says it again.
		_ = store.Update(c.grantPath(), grantVersion, func(g *grant) {
			g.Scopes = union(g.Scopes, scopes)
			g.Demanded = union(g.Demanded, scopes)
		})
	}
}

// showableError makes an authorization server's error fit to show: short, and without the secrets that it may quote.
func (c *Client) showableError(err error, secrets ...string) error {
	c.secrets.Add(redact.LogMark, secrets...)
	text := c.secrets.Text(withoutURL(err).Error())
	return fault.WithHint(errors.New(textutil.Brief(text, 400)), cure(err))
}

// withoutURL takes off the HTTP client's wrapping, which quotes a URL with its secrets.
func withoutURL(err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err
	}
	return err
}

func union(lists ...[]string) (all []string) {
	for _, word := range slices.Concat(lists...) {
		if !slices.Contains(all, word) {
			all = append(all, word)
		}
	}
	return all
}
