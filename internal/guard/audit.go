package guard

import (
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

// audit logs a decision. Personal values are masked whether or not the model sees them. The caller holds mu.
func (g *Guard) audit(tool *tools.Tool, args json.RawMessage, ran bool, rule string) {
	if g.options.AuditFile == "" {
		return
	}
	decision := "refuse"
	if ran {
		decision = "run"
	}
	// Each string is cut well past what is kept, then masked, then cut again, so that no half of a value is left.
	shown := rawjson.MapText(g.Redact(string(args)), func(text string) string { return textutil.Clip(text, 2*maxAuditedArgs) })
	shown = replacePersonal(shown, func(kind, _ string) string { return "[" + kind + "]" })
	line := rawjson.Encode(struct {
		Version   int       `json:"version"`
		Time      time.Time `json:"time"`
		Server    string    `json:"server"`
		Tool      string    `json:"tool"`
		Decision  string    `json:"decision"`
		Rule      string    `json:"rule"`
		Arguments string    `json:"arguments"`
	}{auditVersion, time.Now(), g.Redact(tool.Server.Name), textutil.Clip(g.Redact(tool.OwnName), maxAuditedName), decision, rule, textutil.Clip(shown, maxAuditedArgs)})
	if err := appendBounded(g.options.AuditFile, []byte(textutil.Safe(string(line))+"\n")); err != nil {
		g.sayOnce("the audit log cannot be written: "+err.Error(), "")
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
