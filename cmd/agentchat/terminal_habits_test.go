//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAMessageOpensTheChatAndKeysBreakLines(t *testing.T) {
	u := sitDown(t, []string{"say one!", "hang", "say three!"}, "!fix the bug")
	u.after("one!"+prompt, "a\x1b[27;2;13~b\x1b[13;2uc\nd\r")
	u.after("<request>", "e\x1b[13;2uf\ng")
	u.after("e↵f↵g", "\x03")
	u.after("cancelled.*g", "\r")
	u.leave("three!", "!fix the bug", "a\nb\nc\nd", "e\nf\ng")
}

func TestTheStepLimitAsks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{".home/config.json": `{"maxSteps": 9, "profile": "p", "profiles": {"p": {"maxSteps": 1}}}`})
	look := `call getOrderStatus {"orderId":"A-1024"}`
	u := sitDownIn(t, dir, nil, []string{look, look}, "look twice")
	u.after(`limit \(1\).*Go on.*: `, "y\r")
	u.after(`limit \(2\).*Go on.*: `, "n\r")
	u.leave("no answer after 2", "look twice", ".*")
}

func TestTabFindsFilesInSubfolders(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{".gitignore": "built/\n", "built/heron.go": "0", "src/heron.go": "1", "src/old/Heron.md": "2"})
	u := sitDownIn(t, dir, nil, []string{"say one!", "say two!"})
	u.after(prompt, "see @her\t\r")
	u.after("one!"+prompt, "see @her\t\t\r")
	u.leave("two!", "see @src/heron.go.*", "see @src/old/Heron.md.*")
}

func TestContinueBringsBackTheSetupButNoConsentOrSecret(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	u := sitDownIn(t, dir, []string{"AGENT_GUARD_PII=1"}, []string{"say one!"},
		"-w", "--yes", "--allow", "*", "--deny", "run_*", "--header", "X-Team: hush", "the first")
	u.after("one!"+prompt, "/model heron\r")
	u.leave("now using", "the first")
	labels, _ := filepath.Glob(filepath.Join(dir, ".home", "chats", "*.labels"))
	if saved, err := os.ReadFile(labels[0]); err != nil || strings.Contains(string(saved), "hush") {
		t.Errorf("saved %s, %v", saved, err)
	}

	u = sitDownIn(t, dir, nil, nil)
	u.after(prompt, "/resume "+strings.TrimSuffix(filepath.Base(labels[0]), ".labels")+"\r")
	u.leave("that this one lacks")

	for _, model := range []string{"heron", "egret"} {
		u = sitDownIn(t, dir, nil, []string{`call write_file {"path":"a","content":"x"}`, "say two!"}, "-c")
		u.after(`as before: --workspace --model `+model+` --deny 'run_\*' --mask`, "")
		if model == "heron" {
			u.after("not brought back: --header", "")
		}
		u.after("the first.*one!"+prompt, "/model egret\rwrite\r")
		u.after(`Run it.*: `, "n\r")
		u.leave("two!", "write", ".*declined.*")
	}
}

func TestContinueSendsNoOtherKeyToASavedEndpoint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	endpoint := httptest.NewServer(http.NotFoundHandler())
	defer endpoint.Close()
	u := sitDownIn(t, dir, []string{"OPENAI_API_KEY=the-first-key"}, nil, "--base-url", endpoint.URL)
	u.after(prompt, "/name kept\r")
	u.leave("is called kept")
	u = sitDownIn(t, dir, []string{"OPENAI_API_KEY=another-key"}, nil, "--resume", "kept")
	u.after("the API key is not the one", "")
}
