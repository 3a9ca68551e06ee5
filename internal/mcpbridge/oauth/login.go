package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

const registerHint = `register agentchat with the provider, and give ` +
	`"oauth": {"clientId": …, "callbackPort": …} in the server's entry; or give a key under "headers"`

// A User is whoever logs in.
type User struct {
	Events trace.Sink
	Ask    ask.Func               // for pasting the browser's last address; may be nil
	Browse func(url string) error // may be nil; the address is printed either way
}

// Login has user authorize agentchat at the server called name, and stores the tokens.
// challenge is nil if the server made none.
func (c *Client) Login(ctx context.Context, name string, challenge *Challenge, user User) error {
	err := c.authorize(ctx, name, challenge, user)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	hint := cmp.Or(fault.Hint(err), "to try again, "+c.loginHint())
	return fault.WithHint(fmt.Errorf("the login to %s failed: %w", name, err), hint)
}

func (c *Client) authorize(ctx context.Context, name string, challenge *Challenge, user User) error {
	if c.dir == "" {
		return errors.New("there is no folder to keep it in")
	}
	a, err := c.authority()
	if err != nil {
		return err
	}
	defer a.close()
	g, err := c.planGrant(ctx, a, challenge)
	if err != nil {
		return err
	}
	redirect, err := listenForCallback(c.spec.OAuth.CallbackPort)
	if err != nil {
		return err
	}
	defer redirect.close()
	handler, tokens := a.handler(g, redirect.address)
	// Each login registers anew: a registration names the callback's port, and one that
	// the server has dropped would fail in the browser, where we cannot see it.
	if g.ClientID == "" {
		if err := handler.RegisterClient(ctx, "agentchat"); err != nil {
			return fault.WithHint(c.showableError(err), cmp.Or(cure(err), registerHint))
		}
		g.ClientID = handler.GetClientID()
		g.ClientSecret = handler.GetClientSecret()
		g.AuthMethod = handler.GetTokenEndpointAuthMethod()
	}
	verifier, _ := transport.GenerateCodeVerifier() // crypto/rand does not fail
	page, err := handler.GetAuthorizationURL(ctx, redirect.state, transport.GenerateCodeChallenge(verifier))
	if err != nil {
		return c.showableError(err)
	}
	page, err = a.checkLoginPage(page)
	if err != nil {
		return err
	}
	answer, err := redirect.await(ctx, user, name, page)
	if err != nil {
		return err
	}
	if err := handler.ProcessAuthorizationCallback(ctx, answer, verifier); err != nil {
		return c.showableError(err, answer.Get("code"), verifier, g.ClientSecret)
	}
	token, err := tokens.GetToken(ctx)
	if err != nil || token.AccessToken == "" {
		return errors.New("its authorization server gave no token")
	}
	g.setToken(token)
	return store.Locked(c.grantPath(), func() error { return store.Save(c.grantPath(), grantVersion, g) })
}

// planGrant finds the issuer, and returns the grant to ask it for.
func (c *Client) planGrant(ctx context.Context, a *authority, challenge *Challenge) (grant, error) {
	old, err := c.loadGrant()
	if err != nil {
		return grant{}, err
	}
	asked := *cmp.Or(challenge, &Challenge{})
	given := c.spec.OAuth
	if err := a.discover(ctx, asked.metadataURL); err != nil {
		return grant{}, err
	}
	if challenge == nil && a.metadataURL == "" {
		return grant{}, fault.WithHint(errors.New("it asks for no login and describes none"), "use it as it is")
	}
	handler, _ := a.handler(grant{}, "")
	issuer, err := a.issuerMetadata(ctx, handler)
	if err != nil {
		return grant{}, c.showableError(err)
	}
	if err := a.checkPKCE(ctx, issuer); err != nil {
		return grant{}, err
	}
	if !a.sameIssuer(old, issuer) {
		if given.ClientSecret != "" && old.ClientID == given.ClientID {
			err := fmt.Errorf("it now names the issuer %s at %s, and the client secret was for %s",
				textutil.Brief(issuer.Issuer, 200), textutil.Brief(issuer.TokenEndpoint, 200), old.Issuer)
			return grant{}, fault.WithHint(err,
				"if the new one is right, run `agentchat mcp logout` for it and log in again")
		}
		old = grant{}
	}
	g := grant{
		Server:      c.spec.Label(),
		Issuer:      issuer.Issuer,
		TokenURL:    issuer.TokenEndpoint,
		Resource:    a.resource,
		MetadataURL: a.metadataURL,
		ClientID:    given.ClientID,
		Demanded:    old.Demanded,
	}
	if asked.stepUp {
		g.Demanded = union(g.Demanded, asked.scopes)
	}
	switch {
	case len(given.Scopes) > 0:
		g.Scopes = union(given.Scopes, g.Demanded)
		return g, nil
	case asked.stepUp, len(asked.scopes) > 0:
		g.Scopes = union(old.Scopes, asked.scopes)
	default:
		g.Scopes = union(old.Scopes, a.scopes)
	}
	if len(g.Scopes) > 0 && slices.Contains(issuer.ScopesSupported, "offline_access") {
		g.Scopes = union(g.Scopes, []string{"offline_access"}) // some issuers give no refresh token without it
	}
	return g, nil
}

// checkLoginPage returns the address of the login page, fit to hand to a browser.
func (a *authority) checkLoginPage(page string) (string, error) {
	if last := strings.LastIndexByte(page, '?'); last != strings.IndexByte(page, '?') {
		page = page[:last] + "&" + page[last+1:] // the library overlooks an endpoint's own query
	}
	parsed, err := url.Parse(page)
	if err != nil {
		return "", errors.New("the address of its login page is not valid")
	}
	if a.given.Resource != "" {
		parsed.RawQuery = setResource(parsed.RawQuery, a.given.Resource)
	}
	return parsed.String(), a.checkHTTPS(parsed)
}
