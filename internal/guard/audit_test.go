package guard

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"agentchat/internal/base/redact"
)

func TestTheAuditLogHasTheFormatOfTheSample(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new", "audit.jsonl")
	r := newRig(t, Options{AuditFile: file})
	r.secrets.Add(redact.KeyMark, "the-api-key")
	r.want(r.tool(named("crm"), "find", reads), `{"who":"ann@example.com","key":"the-api-key"}`, true)
	r.want(r.tool(named("crm"), "erase", writes), `{}`, false)
	written, _ := os.ReadFile(file)
	sample, _ := os.ReadFile("testdata/audit-v1.jsonl")
	got := regexp.MustCompile(`"time":"[^"]+"`).ReplaceAllString(string(written), `"time":"2026-01-02T03:04:05Z"`)
	got = regexp.MustCompile(`,"client":"agentchat","id":"\w+"`).ReplaceAllString(got, "")
	if got != strings.ReplaceAll(string(sample), "\r\n", "\n") {
		t.Errorf("got %s", got)
	}
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestTheAuditLogIsBounded(t *testing.T) {
	file := filepath.Join(t.TempDir(), "audit.jsonl")
	r := newRig(t, Options{AuditFile: file})
	find := r.tool(named("crm"), "find", reads)
	for range 2 {
		if err := os.WriteFile(file, make([]byte, maxAuditFile+1), 0o600); err != nil {
			t.Fatal(err)
		}
		r.want(find, `{"text":"`+strings.Repeat(`line\n13812345678 `, 2000)+`"}`, true)
	}
	line, _ := os.ReadFile(file)
	files, _ := filepath.Glob(file + ".[0-9]")
	if len(files) != 1 || len(line) > 2*maxAuditedArgs || strings.Contains(string(line), "1381234") || !strings.Contains(string(line), "[PHONE]") {
		t.Errorf("got %v and %d bytes: %.300s", files, len(line), line)
	}
}

func TestALogThatCannotBeWrittenIsReportedOnce(t *testing.T) {
	r := newRig(t, Options{AuditFile: t.TempDir()})
	find := r.tool(named("crm"), "find", reads)
	r.want(find, `{}`, true)
	r.want(find, `{}`, true)
	if strings.Count(r.said(), "audit log cannot be written") != 1 {
		t.Error(r.said())
	}
}

func TestTheAuditLogHidesSecretArguments(t *testing.T) {
	for _, args := range []string{
		`{"password":"hush","kept":1}`, `{"a":[{"api_key":{"b":"hush"}}],"kept":1}`, `{"fields":[{"name":"Password","value":"hush"}],"kept":1}`,
		`{"command":"DB_PASSWORD='a hush' kept --token hush"}`, `{"url":"https://me:hush@kept/?a=1&access_token=hush"}`,
		`{"command":"curl -H 'Authorization: Bearer hush' kept"}`,
	} {
		if got := auditedArguments(args); strings.Contains(got, "hush") || !strings.Contains(got, "kept") {
			t.Errorf("%s is logged as %s", args, got)
		}
	}
}
