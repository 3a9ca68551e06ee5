package guard

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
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
	args = rawjson.MapText(args, func(text string) string { return textutil.Clip(text, 2*maxAuditedArgs) })
	args = replacePersonal(context.Background(), args, func(kind, _ string) string { return "[" + kind + "]" })
	return textutil.Clip(args, maxAuditedArgs)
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
