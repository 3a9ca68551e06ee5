package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
)

const (
	issuerHint   = `if you trust that name, give it as "oauth": {"issuer": …} in the server's entry`
	resourceHint = `give the resource that the provider expects as "oauth": {"resource": …} in the server's entry`
	scopesHint   = `give the scopes that the provider allows as "oauth": {"scopes": […]} in the server's entry`
)

// issuerMetadata returns what the authorization server says of itself, if it is the one that is expected.
func (a *authority) issuerMetadata(
	ctx context.Context, handler *transport.OAuthHandler,
) (*transport.AuthServerMetadata, error) {
	a.unreachable.Store(nil)
	issuer, err := handler.GetServerMetadata(ctx)
	if err != nil && strings.Contains(err.Error(), "declares issuer") { // the library has no type for it
		return nil, fault.WithHint(err, issuerHint)
	}
	if err != nil {
		return nil, err
	}
	// The library takes a failed request for a missing document, and goes on to guess the endpoints.
	failure := a.unreachable.Load()
	if failure != nil && len(issuer.CodeChallengeMethodsSupported) == 0 {
		return nil, fmt.Errorf("cannot reach its authorization server: %w", *failure)
	}
	expected := a.given.Issuer
	if expected != "" && strings.TrimSuffix(issuer.Issuer, "/") != strings.TrimSuffix(expected, "/") {
		err := fmt.Errorf("its authorization server is called %s, and oauth.issuer says %s",
			textutil.Brief(issuer.Issuer, 150), expected)
		return nil, fault.WithHint(err, issuerHint)
	}
	return issuer, nil
}

// sameIssuer reports whether g came from issuer. With oauth.issuer set, the name no longer has to match the
// address that claims it, so the endpoint that would get the secrets must be the same too.
func (a *authority) sameIssuer(g grant, issuer *transport.AuthServerMetadata) bool {
	moved := a.given.Issuer != "" && g.TokenURL != "" && g.TokenURL != issuer.TokenEndpoint
	return g.Issuer == issuer.Issuer && !moved
}

// checkPKCE wants S256 listed. Only a server of 2025-03-26 that publishes no metadata at all is taken on trust.
func (a *authority) checkPKCE(ctx context.Context, issuer *transport.AuthServerMetadata) error {
	if slices.Contains(issuer.CodeChallengeMethodsSupported, "S256") {
		return nil
	}
	if a.metadataURL == "" && !a.publishesIssuer(ctx) {
		return nil
	}
	return fault.WithHint(errors.New("its authorization server does not list PKCE with S256"),
		`ask whoever runs it to list S256 in code_challenge_methods_supported, or give a key under "headers"`)
}

// publishesIssuer reports whether the server's own origin has an authorization server's metadata, or may have.
func (a *authority) publishesIssuer(ctx context.Context) bool {
	for _, name := range []string{"oauth-authorization-server", "openid-configuration"} {
		var metadata transport.AuthServerMetadata
		err := a.fetch(ctx, a.origin()+"/.well-known/"+name, &metadata)
		if err != nil || metadata.AuthorizationEndpoint != "" {
			return true
		}
	}
	return false
}

// cure returns err's hint, or else the setting that answers an authorization server's refusal.
func cure(err error) string {
	refusal, _ := errors.AsType[transport.OAuthError](err)
	description := strings.ToLower(refusal.ErrorDescription)
	setting := ""
	switch {
	case refusal.ErrorCode == "invalid_scope":
		setting = scopesHint
	case refusal.ErrorCode == "access_denied": // its words often name the "resource owner"
	case refusal.ErrorCode == "invalid_target", refusal.ErrorCode == "invalid_resource",
		strings.Contains(description, "resource"):
		setting = resourceHint
	case strings.Contains(description, "scope"):
		setting = scopesHint
	}
	return cmp.Or(fault.Hint(err), setting)
}
