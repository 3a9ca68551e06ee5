package guard

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// settleLater settles a call whose host cannot ask: it runs if the user has approved just this call in a terminal,
// and otherwise waits for that. The user may never see our stderr, so the refusal itself names the remedies.
func (s *Session) settleLater(ctx context.Context, a assessment) judgement {
	remedy := a.remedy()
	if approvals := s.policy.options.Approvals; approvals.Dir != "" {
		client := s.client(ctx)
		call := WaitingCall{
			Time: time.Now(), Client: s.policy.describeClient(client), Lines: s.policy.storedQuestion(a),
			name: store.Digest(client.Token) + "." + callDigest(a, client),
		}
		approved, err := approvals.claim(call)
		switch {
		case approved:
			return s.allow(a, a.verdict.rule+"; the user approved in a terminal")
		case err != nil:
			remedy = fmt.Sprintf("it cannot wait for `agentchat approve` (%v); %s", err, remedy)
		default:
			remedy = "ask the user to run `agentchat approve` in a terminal, then send the very same call again. " +
				"Otherwise: " + remedy
		}
	}
	refusal := "it needs the user's approval (" + a.grounds() + ") and the host cannot ask; " + remedy
	return judgement{rule: a.verdict.rule + "; the host cannot ask", refusal: refusal}
}

func (s *Session) client(ctx context.Context) tools.Client {
	if s.caller.Client == nil {
		return tools.Client{Name: "agentchat"}
	}
	return s.caller.Client(ctx)
}

// describeClient adds a mark of the token to the name, which a client can choose.
func (p *Policy) describeClient(client tools.Client) string {
	name := textutil.Brief(p.redact(client.Name), 60)
	if client.Token == "" {
		return name
	}
	sum := sha256.Sum256([]byte(client.Token))
	return fmt.Sprintf("%s#%x", name, sum[:3])
}

// callDigest names all that an approval is for.
func callDigest(a assessment, client tools.Client) string {
	folder, _ := os.Getwd() // a relative path means another file elsewhere
	server := a.tool.Server
	parts := []string{
		client.Token, folder, server.ID, server.Name, server.Environment,
		a.tool.OwnName, inKeyOrder(gjson.ParseBytes(a.tool.Definition), 0), inKeyOrder(gjson.ParseBytes(a.args), 0),
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// inKeyOrder sorts keys, since a model may write them in another order the second time.
// Those that a server could take for one key stay in their order.
func inKeyOrder(value gjson.Result, depth int) string {
	switch {
	case depth > maxArgumentDepth || value.Type != gjson.JSON:
		return value.Raw
	case value.IsArray():
		return rawjson.MapItems(value, func(item gjson.Result) string { return inKeyOrder(item, depth+1) })
	}
	members := rawjson.Members(value)
	for i, m := range members {
		members[i].Raw = inKeyOrder(gjson.Parse(m.Raw), depth+1)
	}
	folded := func(m rawjson.Member) string { return strings.ToLower(strings.ToUpper(m.Key)) }
	slices.SortStableFunc(members, func(a, b rawjson.Member) int { return strings.Compare(folded(a), folded(b)) })
	return members.String()
}

// storedQuestion is the question about a call, with nothing cut and no secret.
func (p *Policy) storedQuestion(a assessment) []ask.Line {
	a.args = []byte(hideCredentials(gjson.Parse(p.redact(string(a.args))), 0))
	a.once = true
	var call []ask.Line
	if len(a.paths) == 0 { // a diff would quote the sensitive file
		call = p.workspaceLines(a.tool, a.args)
	}
	lines := a.reasons(call != nil)
	if call == nil {
		call = argumentLines(a.args)
	}
	lines = append(lines, call...)
	for i := range lines {
		lines[i].Text = p.redact(lines[i].Text)
	}
	return lines
}

// hideCredentials hides less than the audit log does, since the user must still see all that the call would do:
// one line under a name such as password, and in a text one plain word.
func hideCredentials(value gjson.Result, depth int) string {
	switch {
	case depth > maxArgumentDepth || value.Type != gjson.JSON:
		return rawjson.MapText(value.Raw, func(text string) string { return hideTokens(hideSettings(text, isPlain)) })
	case value.IsArray():
		return rawjson.MapItems(value, func(item gjson.Result) string { return hideCredentials(item, depth+1) })
	}
	members := rawjson.Members(value)
	isLabelled := hasSecretLabel(members)
	for i, m := range members {
		inner := gjson.Parse(m.Raw)
		isLine := inner.Type == gjson.Number || inner.Str != "" && !strings.Contains(inner.Str, "\n")
		if isLine && (redact.IsSecretField(m.Key) || isLabelled && m.Key == "value") {
			members[i].Raw = quote(hiddenValue)
		} else {
			members[i].Raw = hideCredentials(inner, depth+1)
		}
	}
	return members.String()
}

var plainValue = textutil.Pattern(`(?i)^(bearer |basic )?["']?[\w.+/=@%!#:~-]+["']?$`)

// isPlain reports whether the value of a setting cannot be a command, as it is in TOKEN=$(…) and in "TOKEN= reboot",
// or a path for one to work on.
func isPlain(lead, value string) bool {
	isEmptied := strings.HasSuffix(lead, " ") && strings.Contains(lead, "=") && !strings.Contains(lead, " =")
	isPath := strings.IndexAny(strings.TrimLeft(value, `"'`), "/~.") == 0 || strings.HasSuffix(value, "/")
	return !isEmptied && !isPath && plainValue().MatchString(value)
}

func hideTokens(text string) string {
	return replacePersonal(context.Background(), text, func(kind, value string) string {
		if kind == "TOKEN" {
			return hiddenValue
		}
		return value
	})
}

// WithoutCredentials returns a command line or an address as it may be shown.
func WithoutCredentials(text string) string { return hideTokens(hideSettings(text, isAny)) }
