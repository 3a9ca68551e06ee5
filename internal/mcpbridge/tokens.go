package mcpbridge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/fault"
	"agentchat/internal/serverspec"
	"agentchat/internal/store"
	"agentchat/internal/textutil"
)

const (
	grantVersion = 1
	expiryMargin = 10 * time.Second // a token this near its end is renewed first
	// refreshWait is shorter than the time for which other processes wait for the file.
	refreshWait = 9 * time.Second
	maxSecrets  = 16
)

// A grant is the stored login of one server's URL. All of it belongs to Issuer, and is shown to no other.
type grant struct {
	Server      string `json:"server"` // for whoever looks in the folder
	Issuer      string `json:"issuer"`
	Resource    string `json:"resource"`
	MetadataURL string `json:"metadataUrl,omitempty"`

	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret,omitempty"` // from a registration; one from a config file stays there
	AuthMethod   string `json:"authMethod,omitempty"`

	Scopes       []string  `json:"scopes,omitempty"` // what the next login asks for: those of the last, and any found lacking since
	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	Expires      time.Time `json:"expires,omitzero"`
}

func (g *grant) take(token *transport.Token) {
	g.AccessToken = token.AccessToken
	g.RefreshToken = token.RefreshToken
	g.Expires = token.ExpiresAt
}

// fresh reports whether g's token can be sent without renewing it.
func (g *grant) fresh(rejected string) bool {
	return g.AccessToken != rejected && (g.Expires.IsZero() || time.Until(g.Expires) > expiryMargin)
}

func (s *Server) grantPath() string {
	return filepath.Join(s.options.TokenDir, store.Digest(s.Spec.URL)+".json")
}

// loadGrant reads the file each time, since another process may have logged in, out or renewed.
func (s *Server) loadGrant() (grant, error) {
	if s.anonymous || s.options.TokenDir == "" {
		return grant{}, nil
	}
	g, err := store.Load[grant](s.grantPath(), grantVersion)
	s.used.add(g.AccessToken, g.RefreshToken, g.ClientSecret)
	return g, err
}

// token returns the access token to send, renewed if it is old or is the one that was rejected.
// It returns "" if only a login can help.
func (s *Server) token(ctx context.Context, rejected string) (string, error) {
	g, err := s.loadGrant()
	if err == nil && g.RefreshToken != "" && !g.fresh(rejected) {
		g, err = s.renew(ctx, g)
		if err != nil {
			err = fault.WithHint(fmt.Errorf("its login could not be renewed: %w", s.tidy(err)), "try again, or "+s.loginHint())
		}
	}
	if err != nil || g.AccessToken == rejected {
		return "", err
	}
	return g.AccessToken, nil
}

// renew spends old's refresh token, which may be good for one use only. So it is done under
// the file's lock, and is seen through even if ctx ends.
func (s *Server) renew(ctx context.Context, old grant) (g grant, _ error) {
	a, err := newAuthority(s.Spec.URL)
	if err != nil {
		return old, err
	}
	defer a.close()
	a.metadataURL = old.MetadataURL
	a.resource = old.Resource
	handler, _ := a.handler(old, s.Spec.OAuth, "")
	if _, err := handler.GetServerMetadata(ctx); err != nil {
		return old, err
	}
	err = store.Locked(s.grantPath(), func() (err error) {
		g, err = s.loadGrant()
		if err != nil || g.AccessToken != old.AccessToken || g.RefreshToken != old.RefreshToken {
			return err // another request or process came first
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshWait)
		defer cancel()
		token, err := handler.RefreshToken(ctx, g.RefreshToken)
		answer, _ := errors.AsType[transport.OAuthError](err)
		switch {
		case err == nil:
			g.take(token)
			s.used.add(g.AccessToken, g.RefreshToken)
		case errors.Is(err, transport.ErrAuthorizationServerChanged), slices.Contains([]string{"invalid_grant", "invalid_client", "unauthorized_client", "unsupported_grant_type"}, answer.ErrorCode):
			g.take(&transport.Token{})
		default:
			return err
		}
		return store.Save(s.grantPath(), grantVersion, g)
	})
	return g, err
}

// rememberScopes notes what a server found lacking, so that a login from another process asks for it.
func (s *Server) rememberScopes(scopes []string) {
	if g, err := s.loadGrant(); err == nil && g.Issuer != "" {
		_ = store.Update(s.grantPath(), grantVersion, func(g *grant) { g.Scopes = union(g.Scopes, scopes) }) // else the server says it again
	}
}

// Logout forgets the login of the server at spec's URL, and reports whether there was one.
func (b *Bridge) Logout(spec serverspec.Spec) (had bool, err error) {
	path := b.newServer(spec).grantPath()
	if spec.URL == "" || !exists(path) {
		return false, nil
	}
	err = store.Locked(path, func() error { return os.Remove(path) })
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// tidy makes an authorization server's error fit to show: short, and without the secrets that it may quote.
func (s *Server) tidy(err error, secrets ...string) error {
	return fault.WithHint(errors.New(textutil.Brief(s.redactor(secrets...).Replace(plain(err).Error()), 400)), fault.Hint(err))
}

func union(lists ...[]string) (all []string) {
	for _, word := range slices.Concat(lists...) {
		if !slices.Contains(all, word) {
			all = append(all, word)
		}
	}
	return all
}

// A secretList is the latest tokens of a server, so that they can be kept out of logs.
type secretList struct {
	mu     sync.Mutex
	values []string
}

func (l *secretList) add(values ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = union(values, l.values)
	l.values = l.values[:min(len(l.values), maxSecrets)]
}

func (l *secretList) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.values
}
