//go:build unix

package shell

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

func run(ctx context.Context, dir string, args runArgs) (result tools.Result, code int64, output string) {
	secrets := &redact.Redactor{}
	secrets.AddKey("sk-configured")
	result = New(dir, secrets, nil, sensitive.Paths{}).Tools()[0].Run(ctx, tools.Call{Args: rawjson.Encode(args)})
	fields := gjson.ParseBytes(result.Structured)
	return result, fields.Get("exitCode").Int(), fields.Get("output").Str
}

func TestOutputAndExitCode(t *testing.T) {
	result, code, output := run(t.Context(), t.TempDir(), runArgs{Command: "cat; echo out; echo err >&2; exit 4"})
	if result.Failed || code != 4 || output != "out\nerr\n" {
		t.Errorf("got %+v", result)
	}
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	_, _, output := run(t.Context(), t.TempDir(), runArgs{Command: "echo first; seq 200000; echo last"})
	keepsEnds := strings.HasPrefix(output, "first\n") && strings.HasSuffix(output, "last\n")
	if !keepsEnds || !strings.Contains(output, "bytes left out") || len(output) > headBytes+tailBytes+100 {
		t.Errorf("got %d bytes: %.100s", len(output), output)
	}
}

func TestTimeoutKeepsTheOutput(t *testing.T) {
	result, code, output := run(t.Context(), t.TempDir(), runArgs{Command: "echo begun; sleep 600", Timeout: 1})
	if !result.Failed || code != -1 || output != "begun\n" || !strings.Contains(result.Text, "timed out") {
		t.Errorf("got %+v", result)
	}
}

func TestBackgroundChildIsEnded(t *testing.T) {
	dir := t.TempDir()
	const line = `(trap 'touch ended; exit' TERM; touch ready; while :; do sleep 0.1; done) &
		until [ -e ready ]; do sleep 0.05; done`
	result, code, _ := run(t.Context(), dir, runArgs{Command: line})
	if _, err := os.Stat(filepath.Join(dir, "ended")); err != nil || result.Failed || code != 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestEnvironmentHasNoSecrets(t *testing.T) {
	secret := map[string]string{
		"OPENAI_API_KEY": "sk-first-key", "COPY": "Bearer sk-first-key", "ODD_NAME": "sk-configured",
		"GITHUB_TOKEN": "x", "PGPASSWORD": "x", "DATABASE_URL": "postgres://me:pw@localhost/db",
	}
	ordinary := map[string]string{"VIRTUAL_ENV": "/venv", "GIT_AUTHOR_NAME": "x", "TOKENIZERS_PARALLELISM": "x"}
	for _, variables := range []map[string]string{secret, ordinary} {
		for name, value := range variables {
			t.Setenv(name, value)
		}
	}
	_, _, output := run(t.Context(), t.TempDir(), runArgs{Command: "echo; env"})
	for name := range secret {
		if strings.Contains(output, "\n"+name+"=") {
			t.Errorf("the command got %s", name)
		}
	}
	for name := range ordinary {
		if !strings.Contains(output, "\n"+name+"=") {
			t.Errorf("the command lacks %s", name)
		}
	}
}
