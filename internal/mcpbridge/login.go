package mcpbridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/timeout"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge/oauth"
	"agentchat/internal/tools"
)

// maxLogins is how often one start logs in: once, and once more if the server then wants more.
const maxLogins = 2

// Login has the user authorize agentchat at the server of spec, and stores the tokens.
// A running server uses them from its next request; one that failed to start needs Restart or Heal.
func (b *Bridge) Login(ctx context.Context, caller *tools.Caller, spec serverspec.Spec) error {
	switch s := b.newServer(spec); {
	case spec.Problem != nil:
		return spec.Problem
	case spec.URL == "":
		return fault.Usage(fmt.Errorf("%s is a local command, and only a server with a URL has a login", s.Name()),
			`give it its key under "env" in its entry`)
	case hasAuthorization(spec):
		return fault.Usage(fmt.Errorf("%s is given its own credentials, so a login would not be used", s.Name()),
			"remove the Authorization header, or the user name in its URL")
	}
	probe := b.newServer(spec)
	probe.useLogin("") // it sends no token, so as to hear the server's challenge
	c, _, err := probe.lifecycle.open(ctx)
	challenge, refused := errors.AsType[*oauth.Challenge](err)
	if err != nil && !refused {
		return fmt.Errorf("cannot reach %s: %w", probe.Name(), err)
	}
	if err == nil {
		c.close() // it may still want a login for some calls
	}
	return b.questions.run(ctx, caller, func() error { return b.newServer(spec).logIn(ctx, caller, challenge) })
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

// openOrLogIn is open, with a login where that is needed and allowed. The start's time limit leaves the login out.
func (l *lifecycle) openOrLogIn(ctx context.Context) (*conn, rawLists, error) {
	s := l.server
	for logins := 0; ; logins++ {
		c, lists, err := l.open(ctx)
		challenge, refused := errors.AsType[*oauth.Challenge](err)
		if !refused || !s.options.LoginOnDemand || isRetry(ctx) || logins == maxLogins {
			return c, lists, err
		}
		host := &tools.Caller{Ask: s.options.Ask}
		resume := timeout.Pause(ctx)
		err = s.answerer.queue.run(ctx, nil, func() error { return s.logIn(ctx, host, challenge) })
		resume()
		if err != nil {
			return nil, rawLists{}, err
		}
	}
}

// offerLogin asks caller whether to log in for a call that was refused. It returns refusal if the user will not.
func (r *requester) offerLogin(
	ctx context.Context, caller *tools.Caller, challenge *oauth.Challenge, refusal error,
) error {
	s := r.server
	resume := timeout.Pause(ctx)
	defer resume()
	before := s.login.StoredToken()
	return s.answerer.queue.run(ctx, caller, func() error {
		if s.login.StoredToken() != before {
			return nil // a call beside this one has just asked
		}
		text := locale.Sprintf("The server %s wants a login for this call.", s.Name())
		if scopes, missing := challenge.MissingScopes(); missing {
			wanted := strings.Join(scopes, ", ")
			text = locale.Sprintf("The server %s wants more permission for this call: %s", s.Name(), wanted)
		}
		if !s.withDefaults(caller).Ask.Confirm(ctx, text, "Log in?") {
			return refusal
		}
		return s.logIn(ctx, caller, challenge)
	})
}

// logIn answers challenge, which is nil if the server made none. It runs in the question queue.
func (s *Server) logIn(ctx context.Context, caller *tools.Caller, challenge *oauth.Challenge) error {
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	user := oauth.User{Events: s.eventsFor(caller), Ask: s.withDefaults(caller).Ask, Browse: s.options.Browse}
	return s.login.Login(ctx, s.Name(), challenge, user)
}

// Logout forgets and revokes the login of the server at spec's URL, and reports whether there was one.
func (b *Bridge) Logout(ctx context.Context, spec serverspec.Spec) (had bool, err error) {
	s := b.newServer(spec)
	return s.login.Logout(ctx, s.options.Events)
}
