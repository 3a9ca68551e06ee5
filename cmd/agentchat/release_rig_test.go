package main

// The release tests hold agentchat to what its releases stored and offered: see the READMEs in testdata/release-*.
// They import no internal package, so that they outlast any change of structure.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const (
	releaseData = "testdata/release-1"
	// What stands in the stored files for the places that differ from run to run.
	storedHome    = "/agentchat-home"
	storedProject = "/project"
	storedSource  = "5dca36f86d92" // names the endpoint that wrote the chat's reasoning
)

// An upgraded is a user who has the release's files, and now runs this build.
type upgraded struct {
	t       *testing.T
	home    string
	project string
	baseURL string

	mu       sync.Mutex
	requests []gjson.Result
}

// upgrade copies the named files and folders of the release's home, and starts a model with the given replies.
func upgrade(t *testing.T, stored []string, replies ...string) *upgraded {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	u := &upgraded{t: t, home: filepath.Join(dir, "home"), project: filepath.Join(dir, "project")}
	must(t, os.Mkdir(u.project, 0o700))
	model := httptest.NewServer(scripted(append(replies, "say done"), func(_ int, request []byte) {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.requests = append(u.requests, gjson.ParseBytes(request))
	}))
	t.Cleanup(model.Close)
	u.baseURL = model.URL + "/v1"
	for _, name := range stored {
		u.restore(filepath.Join(releaseData, "home"), name)
	}
	return u
}

func (u *upgraded) restore(home, name string) {
	from := os.DirFS(home)
	err := fs.WalkDir(from, name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(from, path)
		u.write(filepath.Join(u.home, path), u.localize(string(data)))
		return err
	})
	must(u.t, err)
}

// localize puts this run's places where the stored JSON has their stand-ins.
func (u *upgraded) localize(text string) string {
	escape := strings.NewReplacer(`\`, `\\`).Replace
	source := releaseDigest(strings.TrimPrefix(u.baseURL, "http://") + "/chat/completions")
	return strings.NewReplacer(
		storedHome, escape(u.home),
		storedProject+"/", escape(u.project+string(filepath.Separator)),
		storedProject, escape(u.project),
		storedSource, source[:len(storedSource)],
	).Replace(text)
}

// releaseDigest is how the release names a file after a path or a URL.
func releaseDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (u *upgraded) write(path, text string) {
	must(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(u.t, os.WriteFile(path, []byte(text), 0o600))
}

func (u *upgraded) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "agentchat", args...)
	cmd.Dir = u.project
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
		"GORACE=atexit_sleep_ms=0",
		"TZ=UTC",
		"HOME=" + u.home,
		"AGENTCHAT_HOME=" + u.home,
		"OPENAI_BASE_URL=" + u.baseURL,
		"OPENAI_MODEL=scripted",
	}
	return cmd
}

// run expects agentchat to succeed, and returns its stdout.
func (u *upgraded) run(args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := u.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("agentchat %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// lastRequest returns what the model heard last.
func (u *upgraded) lastRequest() gjson.Result {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.requests[len(u.requests)-1]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

// decodeExactly keeps numbers as they are written.
func decodeExactly(t *testing.T, text string) any {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	must(t, decoder.Decode(&value))
	return value
}

func indented(t *testing.T, value any) string {
	t.Helper()
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	must(t, encoder.Encode(value))
	return out.String()
}

// wantKept fails for each thing in the snapshot that is gone or different. Objects may gain keys, down to openDepth.
func wantKept(t *testing.T, snapshot, got string, openDepth int) {
	t.Helper()
	for _, loss := range losses("", decodeExactly(t, snapshot), decodeExactly(t, got), openDepth) {
		t.Error(loss)
	}
}

const anyDepth = 100

func losses(path string, was, now any, openDepth int) []string {
	var found []string
	switch was := was.(type) {
	case map[string]any:
		object, ok := now.(map[string]any)
		if !ok {
			break
		}
		for key, value := range was {
			found = append(found, losses(path+"/"+key, value, object[key], openDepth-1)...)
		}
		for key := range object {
			_, known := was[key]
			if !known && openDepth <= 0 {
				found = append(found, path+"/"+key+" was not in the release")
			}
		}
		return found
	case []any:
		list, ok := now.([]any)
		if !ok || len(list) != len(was) {
			break
		}
		for i := range was {
			found = append(found, losses(fmt.Sprintf("%s/%d", path, i), was[i], list[i], openDepth-1)...)
		}
		return found
	default:
		if was == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v in the release, and is now %v", path, was, now)}
}

func TestReleaseComparison(t *testing.T) {
	const was = `{"a": {"b": [1]}}`
	for now, want := range map[string]int{
		`{"a": {"b": [1]}, "new": 1}`: 0,
		`{"a": {"b": [1], "new": 1}}`: 1,
		`{"a": {"b": [2]}}`:           1,
		`{"a": {"b": [1, 2]}}`:        1,
		`{}`:                          1,
	} {
		got := losses("", decodeExactly(t, was), decodeExactly(t, now), 1)
		if len(got) != want {
			t.Errorf("%s: got %q, want %d losses", now, got, want)
		}
	}
}
