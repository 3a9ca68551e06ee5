package guard

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

const (
	auditVersion   = 1
	maxAuditFile   = 4 << 20 // then it replaces the one older file that is kept
	maxAuditedArgs = 2000
	maxAuditedName = 200

	olderSuffix    = ".1"
	decisionRefuse = "refuse"
)

// An auditEntry is a line of the audit log. Older ones have no id and no client.
type auditEntry struct {
	Version   int       `json:"version"`
	Time      time.Time `json:"time"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Decision  string    `json:"decision"`
	Rule      string    `json:"rule"`
	Arguments string    `json:"arguments"`
	Client    string    `json:"client,omitempty"`
	ID        string    `json:"id,omitempty"`
}

// An auditEnding says how the call with that id went. The entry is on disk before the call runs,
// and the log has one line for each call, so endings have a file of their own.
type auditEnding struct {
	Version    int     `json:"version"`
	ID         string  `json:"id"`
	Outcome    string  `json:"outcome"`
	DurationMS float64 `json:"durationMs"`
}

func outcomesFile(auditFile string) string {
	return strings.TrimSuffix(auditFile, ".jsonl") + "-outcomes.jsonl"
}

// audit logs how a call was settled, and returns the id of the entry.
func (p *Policy) audit(client tools.Client, tool *tools.Tool, args json.RawMessage, outcome judgement) (id string) {
	if p.options.AuditFile == "" {
		return ""
	}
	entry := auditEntry{
		Version:   auditVersion,
		Time:      time.Now(),
		Server:    p.redact(tool.Server.Name),
		Tool:      textutil.Clip(p.redact(tool.OwnName), maxAuditedName),
		Decision:  "run",
		Rule:      outcome.rule,
		Arguments: auditedArguments(p.redact(string(args))),
		Client:    p.describeClient(client),
		ID:        strconv.FormatUint(rand.Uint64(), 36),
	}
	if outcome.refusal != "" {
		entry.Decision = decisionRefuse
	}
	p.appendToLog(&p.entries, entry)
	return entry.ID
}

// auditResult logs how the call of an entry went.
func (p *Policy) auditResult(ctx context.Context, id string, result tools.Result, took time.Duration) {
	if id == "" {
		return
	}
	ending := auditEnding{Version: auditVersion, ID: id, Outcome: "ok", DurationMS: float64(took.Microseconds()) / 1000}
	if result.Failed {
		ending.Outcome = "failed"
	}
	if result.Failed && errors.Is(ctx.Err(), context.Canceled) {
		ending.Outcome = "cancelled"
	}
	p.appendToLog(&p.endings, ending)
}

func (p *Policy) appendToLog(log *logFile, record any) {
	line := textutil.Safe(string(rawjson.Encode(record))) + "\n"
	if err := log.append(line); err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.say("the audit log cannot be written: "+err.Error(), "")
	}
}

// auditedArguments masks personal values whether or not the model sees them.
// Each string is cut well past what is kept, then masked, then cut again, so that no half of a value is left.
func auditedArguments(args string) string {
	args = hideSecrets(gjson.Parse(args), 0)
	args = rawjson.MapText(args, func(text string) string { return textutil.Clip(text, 2*maxAuditedArgs) })
	args = replacePersonal(context.Background(), args, func(kind, _ string) string { return "[" + kind + "]" })
	return textutil.Clip(args, maxAuditedArgs)
}

const hiddenValue = "[SECRET]"

// The ways in which a text, such as a command or an address, holds a secret.
var (
	setting = textutil.Pattern(`(?i)(--[\w-]+ +|[\w-]+["']? *[=:] *)` +
		`((?:bearer |basic )?(?:"[^"]*"|'[^']*'|[^\s&;"']+))`)
	userInfo = textutil.Pattern(`(://[^\s:/@]*:)[^\s/]+@`)
)

// hideSecrets returns value as JSON, without what stands under a name such as password.
func hideSecrets(value gjson.Result, depth int) string {
	switch {
	case depth > maxArgumentDepth:
		return quote(hiddenValue)
	case value.Type == gjson.String:
		return rawjson.MapText(value.Raw, func(text string) string {
			return hideSettings(textutil.Clip(text, 2*maxAuditedArgs), isAny)
		})
	case value.IsArray():
		return rawjson.MapItems(value, func(item gjson.Result) string { return hideSecrets(item, depth+1) })
	case !value.IsObject():
		return value.Raw
	}
	members := rawjson.Members(value)
	isLabelled := hasSecretLabel(members)
	for i, m := range members {
		if redact.IsSecretField(m.Key) || isLabelled && (m.Key == "value" || m.Key == "text") {
			members[i].Raw = quote(hiddenValue)
		} else {
			members[i].Raw = hideSecrets(gjson.Parse(m.Raw), depth+1)
		}
	}
	return members.String()
}

// hasSecretLabel finds a form's field, which comes as {"name": "Password", "value": …}.
func hasSecretLabel(members rawjson.Object) bool {
	isLabel := func(m rawjson.Member) bool { return redact.IsSecretField(textutil.Clip(gjson.Parse(m.Raw).Str, 100)) }
	return slices.ContainsFunc(members, isLabel)
}

func isAny(_, _ string) bool { return true }

// hideSettings hides the values of secret settings, as far as mayHide agrees. Its lead is the name and the sign.
func hideSettings(text string, mayHide func(lead, value string) bool) string {
	if !strings.ContainsAny(text, "=:") && !strings.Contains(text, "--") { // the expressions are slow
		return text
	}
	text = userInfo().ReplaceAllStringFunc(text, func(found string) string {
		user := userInfo().FindStringSubmatch(found)[1]
		if !mayHide(user, found[len(user):]) {
			return found
		}
		return user + hiddenValue + "@"
	})
	var shown strings.Builder
	for {
		at := setting().FindStringSubmatchIndex(text)
		if at == nil {
			return shown.String() + text
		}
		name := strings.Trim(text[at[2]:at[3]], `-=:"' `)
		shown.WriteString(text[:at[3]])
		if !redact.IsSecretField(name) || !mayHide(text[at[2]:at[3]], text[at[4]:at[5]]) {
			text = text[at[3]:] // its value may hold another setting
			continue
		}
		shown.WriteString(hiddenValue)
		text = text[at[1]:]
	}
}
