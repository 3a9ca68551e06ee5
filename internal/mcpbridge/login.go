package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/fault"
	"agentchat/internal/serverspec"
	"agentchat/internal/store"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

// maxLogins is how often one start logs in: once, and once more if the server then wants more.
const maxLogins = 2

// Login has the user authorize agentchat at the server of spec, and stores the tokens.
// A running server uses them from its next request; one that failed to start needs Restart.
func (b *Bridge) Login(ctx context.Context, _ *tools.Caller, spec serverspec.Spec) error {
	switch s := b.newServer(spec); {
	case spec.Problem != nil:
		return spec.Problem
	case spec.URL == "":
		return fault.Usage(fmt.Errorf("%s is a local command, and only a server with a URL has a login", s.Name()), `give it its key under "env" in its entry`)
	case hasAuthorization(spec):
		return fault.Usage(fmt.Errorf("%s is given its own credentials, so a login would not be used", s.Name()), "remove the Authorization header, or the user name in its URL")
	}
	probe := b.newServer(spec)
	probe.anonymous = true
	c, _, err := probe.open(ctx)
	demand, refused := errors.AsType[*challenge](err)
	if err == nil {
		c.close() // it may still want a login for some calls
	} else if !refused {
		return fmt.Errorf("cannot reach %s: %w", probe.Name(), err)
	}
	b.options.questions.Lock()
	defer b.options.questions.Unlock()
	return b.newServer(spec).logIn(ctx, demand)
}

func hasAuthorization(spec serverspec.Spec) bool {
	for name := range spec.Headers {
		if http.CanonicalHeaderKey(name) == "Authorization" {
			return true
		}
	}
	parsed, err := url.Parse(spec.URL)
	return err == nil && parsed.User != nil
}

// loginNeeded returns demand as the error that the user sees.
func (s *Server) loginNeeded(demand *challenge) error {
	if demand.stepUp {
		s.rememberScopes(demand.scopes)
		return fault.WithHint(fmt.Errorf("its login lacks the permission %s (%w)", textutil.Brief(strings.Join(demand.scopes, ", "), 200), demand), s.loginHint())
	}
	hint := s.loginHint()
	if demand.metadataURL == "" {
		hint += `; if it takes a key instead, give that under "headers" in its entry`
	}
	return fault.WithHint(fmt.Errorf("it needs a login (%w)", demand), hint)
}

func (s *Server) loginHint() string {
	name := s.Spec.Name
	if name == "" {
		name = s.Spec.URL
		if name != s.Spec.Label() {
			name = "URL" // the rest of it may be secret
		}
	}
	return fmt.Sprintf("run `agentchat mcp login %s` (in the chat: `/mcp login %[1]s`)", name)
}

// openOrLogIn is open, with a login where that is needed and allowed. The start's time limit leaves the login out.
func (s *Server) openOrLogIn(ctx context.Context) (*conn, offer, error) {
	for logins := 0; ; logins++ {
		c, offered, err := s.open(ctx)
		demand, refused := errors.AsType[*challenge](err)
		if !refused || !s.options.LoginOnDemand || logins == maxLogins {
			return c, offered, err
		}
		s.options.questions.Lock()
		err = s.logIn(ctx, demand)
		s.options.questions.Unlock()
		if err != nil {
			return nil, offer{}, err
		}
	}
}

// offerLogin asks whether to log in for a call that was refused. It returns refusal if the user will not.
func (s *Server) offerLogin(ctx context.Context, demand *challenge, refusal error) error {
	before, _ := s.loadGrant()
	s.options.questions.Lock()
	defer s.options.questions.Unlock()
	if now, _ := s.loadGrant(); now.AccessToken != before.AccessToken {
		return nil // a call beside this one has just asked
	}
	text := fmt.Sprintf("The server %s wants a login for this call.", s.Name())
	if demand.stepUp {
		text = fmt.Sprintf("The server %s wants more permission for this call: %s", s.Name(), strings.Join(demand.scopes, ", "))
	}
	if !s.options.Ask.Confirm(ctx, text, "Log in?") {
		return refusal
	}
	return s.logIn(ctx, demand)
}

// logIn answers demand, which is nil if the server made none. The caller has the turn to ask.
func (s *Server) logIn(ctx context.Context, demand *challenge) error {
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	err := s.authorize(ctx, demand)
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fault.WithHint(fmt.Errorf("the login to %s failed: %w", s.Name(), err), cmp.Or(fault.Hint(err), "to try again, "+s.loginHint()))
	}
	return nil
}

func (s *Server) authorize(ctx context.Context, demand *challenge) error {
	if s.options.TokenDir == "" {
		return errors.New("there is no folder to keep it in")
	}
	a, err := newAuthority(s.Spec.URL)
	if err != nil {
		return err
	}
	defer a.close()
	g, err := s.plan(ctx, a, demand)
	if err != nil {
		return err
	}
	back, err := listenForCallback(s.Spec.OAuth.CallbackPort)
	if err != nil {
		return err
	}
	defer back.close()
	handler, tokens := a.handler(g, s.Spec.OAuth, back.address)
	// Each login registers anew: a registration names the callback's port, and one that
	// the server has dropped would fail in the browser, where we cannot see it.
	if g.ClientID == "" {
		if err := handler.RegisterClient(ctx, "agentchat"); err != nil {
			return fault.WithHint(s.tidy(err), `register agentchat with the provider, and give "oauth": {"clientId": …, "callbackPort": …} in the server's entry; or give a key under "headers"`)
		}
		g.ClientID = handler.GetClientID()
		g.ClientSecret = handler.GetClientSecret()
		g.AuthMethod = handler.GetTokenEndpointAuthMethod()
	}
	verifier, _ := transport.GenerateCodeVerifier() // crypto/rand does not fail
	page, err := handler.GetAuthorizationURL(ctx, back.state, transport.GenerateCodeChallenge(verifier))
	if err != nil {
		return s.tidy(err)
	}
	page, err = a.vet(page)
	if err != nil {
		return err
	}
	answer, err := back.await(ctx, s.options, s.Name(), page)
	if err != nil {
		return err
	}
	if err := handler.ProcessAuthorizationCallback(ctx, answer, verifier); err != nil {
		return s.tidy(err, answer.Get("code"), verifier, g.ClientSecret)
	}
	token, err := tokens.GetToken(ctx)
	if err != nil || token.AccessToken == "" {
		return errors.New("its authorization server gave no token")
	}
	g.take(token)
	return store.Locked(s.grantPath(), func() error { return store.Save(s.grantPath(), grantVersion, g) })
}

// plan finds the issuer, and returns the grant to ask it for.
func (s *Server) plan(ctx context.Context, a *authority, demand *challenge) (grant, error) {
	old, err := s.loadGrant()
	if err != nil {
		return grant{}, err
	}
	asked := *cmp.Or(demand, &challenge{})
	given := s.Spec.OAuth
	if err := a.discover(ctx, asked.metadataURL); err != nil {
		return grant{}, err
	} else if demand == nil && a.metadataURL == "" {
		return grant{}, fault.WithHint(errors.New("it asks for no login and describes none"), "use it as it is")
	}
	handler, _ := a.handler(grant{}, serverspec.OAuthClient{}, "")
	issuer, err := handler.GetServerMetadata(ctx)
	if err != nil {
		return grant{}, s.tidy(err)
	}
	if methods := issuer.CodeChallengeMethodsSupported; len(methods) > 0 && !slices.Contains(methods, "S256") {
		return grant{}, fault.WithHint(errors.New("its authorization server lacks PKCE with S256"), "tell whoever runs the server")
	}
	if old.Issuer != issuer.Issuer {
		if given.ClientSecret != "" && old.ClientID == given.ClientID {
			return grant{}, fault.WithHint(fmt.Errorf("it now names the issuer %s, and the client secret was for %s", textutil.Brief(issuer.Issuer, 200), old.Issuer),
				"if the new one is right, run `agentchat mcp logout` for it and log in again")
		}
		old = grant{}
	}
	g := grant{Server: s.Spec.Label(), Issuer: issuer.Issuer, Resource: a.resource, MetadataURL: a.metadataURL, ClientID: given.ClientID}
	switch {
	case asked.stepUp:
		g.Scopes = union(given.Scopes, old.Scopes, asked.scopes)
	case len(given.Scopes) > 0:
		g.Scopes = union(given.Scopes, old.Scopes)
	case len(asked.scopes) > 0:
		g.Scopes = union(old.Scopes, asked.scopes)
	default:
		g.Scopes = union(old.Scopes, a.scopes)
	}
	if len(g.Scopes) > 0 && slices.Contains(issuer.ScopesSupported, "offline_access") {
		g.Scopes = union(g.Scopes, []string{"offline_access"}) // some issuers give no refresh token without it
	}
	return g, nil
}

// vet returns the address of the login page, fit to hand to a browser.
func (a *authority) vet(page string) (string, error) {
	if last := strings.LastIndexByte(page, '?'); last != strings.IndexByte(page, '?') {
		page = page[:last] + "&" + page[last+1:] // the library overlooks an endpoint's own query
	}
	parsed, err := url.Parse(page)
	if err != nil {
		return "", errors.New("the address of its login page is not valid")
	}
	return parsed.String(), a.check(parsed)
}
