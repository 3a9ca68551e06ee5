package guard

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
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
)

// An auditEntry is a line of the audit log.
type auditEntry struct {
	Version   int       `json:"version"`
	Time      time.Time `json:"time"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Decision  string    `json:"decision"`
	Rule      string    `json:"rule"`
	Arguments string    `json:"arguments"`
}

// audit logs how a call was settled.
func (p *Policy) audit(tool *tools.Tool, args json.RawMessage, outcome judgement) {
	if p.options.AuditFile == "" {
		return
	}
	entry := auditEntry{
		Version:   auditVersion,
		Time:      time.Now(),
		Server:    p.redact(tool.Server.Name),
		Tool:      textutil.Clip(p.redact(tool.OwnName), maxAuditedName),
		Decision:  "run",
		Rule:      outcome.rule,
		Arguments: auditedArguments(p.redact(string(args))),
	}
	if outcome.refusal != "" {
		entry.Decision = "refuse"
	}
	line := textutil.Safe(string(rawjson.Encode(entry))) + "\n"
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := appendBounded(p.options.AuditFile, []byte(line)); err != nil {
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
		return rawjson.MapText(value.Raw, hideSettings)
	case value.IsArray():
		return rawjson.MapItems(value, func(item gjson.Result) string { return hideSecrets(item, depth+1) })
	case !value.IsObject():
		return value.Raw
	}
	members := rawjson.Members(value)
	// A form's field comes as {"name": "Password", "value": …}.
	isLabel := func(m rawjson.Member) bool { return redact.IsSecretField(textutil.Clip(gjson.Parse(m.Raw).Str, 100)) }
	isLabelled := slices.ContainsFunc(members, isLabel)
	for i, m := range members {
		if redact.IsSecretField(m.Key) || isLabelled && (m.Key == "value" || m.Key == "text") {
			members[i].Raw = quote(hiddenValue)
		} else {
			members[i].Raw = hideSecrets(gjson.Parse(m.Raw), depth+1)
		}
	}
	return members.String()
}

func hideSettings(text string) string {
	text = userInfo().ReplaceAllString(textutil.Clip(text, 2*maxAuditedArgs), "${1}"+hiddenValue+"@")
	var shown strings.Builder
	for {
		at := setting().FindStringSubmatchIndex(text)
		if at == nil {
			return shown.String() + text
		}
		name := strings.Trim(text[at[2]:at[3]], `-=:"' `)
		shown.WriteString(text[:at[3]])
		if !redact.IsSecretField(name) {
			text = text[at[3]:] // its value may hold another setting
			continue
		}
		shown.WriteString(hiddenValue)
		text = text[at[1]:]
	}
}

// appendBounded opens the file each time, so that any number of processes can share it and rotate it.
func appendBounded(path string, line []byte) error {
	if info, err := os.Stat(path); err != nil {
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // opening reports the failure
	} else if info.Size() > maxAuditFile {
		_ = os.Rename(path, path+".1") // another process may just have done so
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}
