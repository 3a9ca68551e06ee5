package oauth

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
)

// A Challenge is a server's refusal that a login could cure.
type Challenge struct {
	refusal     error
	metadataURL string
	scopes      []string
	stepUp      bool // the token is good, but lacks scopes
}

func (c *Challenge) Error() string { return c.refusal.Error() }

// MissingScopes returns the permissions that a token lacked, and false if it was refused for another reason.
func (c *Challenge) MissingScopes() ([]string, bool) { return c.scopes, c.stepUp }

// Challenged returns an error that wraps a Challenge if a login could cure response, and otherwise nil.
func (c *Client) Challenged(response *http.Response, refusal error) error {
	params := map[string]string{}
	if header := strings.Join(response.Header.Values("WWW-Authenticate"), ","); header != "" {
		param := regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))`)
		for _, match := range param.FindAllStringSubmatch(header, -1) {
			params[strings.ToLower(match[1])] = match[2] + match[3]
		}
	}
	stepUp := response.StatusCode == http.StatusForbidden && params["error"] == "insufficient_scope"
	if !stepUp && response.StatusCode != http.StatusUnauthorized {
		return nil
	}
	return c.loginNeeded(&Challenge{refusal, params["resource_metadata"], strings.Fields(params["scope"]), stepUp})
}

// loginNeeded returns challenge as the error that the user sees.
func (c *Client) loginNeeded(challenge *Challenge) error {
	if challenge.stepUp {
		c.rememberScopes(challenge.scopes)
		missing := textutil.Brief(strings.Join(challenge.scopes, ", "), 200)
		return fault.WithHint(fmt.Errorf("its login lacks the permission %s (%w)", missing, challenge), c.loginHint())
	}
	hint := c.loginHint()
	if challenge.metadataURL == "" {
		hint += `; if it takes a key instead, give that under "headers" in its entry`
	}
	return fault.WithHint(fmt.Errorf("it needs a login (%w)", challenge), hint)
}

func (c *Client) loginHint() string {
	name := c.spec.Name
	if name == "" {
		name = c.spec.URL
		if name != c.spec.Label() {
			name = "URL" // the rest of it may be secret
		}
	}
	return "run `agentchat mcp login " + name + "`" + locale.InChat(" (in the chat: `/mcp login "+name+"`)", "")
}
