package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const secondRelease = "testdata/release-2"

// upgradeSecond copies one of the second release's homes.
func upgradeSecond(t *testing.T, home string, replies ...string) *upgraded {
	t.Helper()
	u := upgrade(t, nil, replies...)
	u.restore(filepath.Join(secondRelease, home), ".")
	return u
}

// replaceIn changes a restored file that names a place of its own time.
func (u *upgraded) replaceIn(name, was, now string) {
	u.t.Helper()
	text := readText(u.t, u.home, name)
	wantText(u.t, text, was)
	u.write(filepath.Join(u.home, name), strings.ReplaceAll(text, was, now))
}

func TestReleaseChatWithAttachmentsAndAName(t *testing.T) {
	u := upgradeSecond(t, "chat")
	want := u.localize(readText(t, secondRelease, "chat-export.json"))
	want = strings.NewReplacer("<resource uri=", "<file path=", "</resource>", "</file>").Replace(want) // both are files
	exported := u.run("chats", "export", "birds", "--format", "json")
	wantKept(t, want, exported, anyDepth)
	wantText(t, u.run("chats", "list"), "birds")
	u.run("--resume", "birds", "-p", "Go on.", stubFlag, "--vision")
	wantText(t, u.sentMessages(), "Where does it nest?", "notes.txt", "The heron nests by the 桥.",
		"data:image/png;base64,iVBORw0KGgo", "TK-48213", "It nests by the bridge.", "And now?", "Still there.")
}

// A receipt lapses with its release, so the server starts once more. Nothing else may follow from the old files.
func TestReleaseSleepingServer(t *testing.T) {
	u := upgradeSecond(t, "sleeping", "call find {}")
	if got := u.offered(stubFlag, "--on-demand", "--fail-on-refusal"); countStubTools(got) != 9 {
		t.Errorf("the model got %q", got)
	}
	wantText(t, readText(t, u.project, stubCalls), "find {}")
	out, err := u.command("-p", "Go.", stubFlag, "--on-demand").CombinedOutput()
	must(t, err)
	wantText(t, string(out), "asleep")
}

func TestReleaseReceiptDoesNotPassAChangedTool(t *testing.T) {
	u := upgradeSecond(t, "sleeping", "call find {}")
	u.write(filepath.Join(u.project, stubChanged), "")
	u.run("-p", "Go.", stubFlag, "--on-demand")
	if _, err := os.Stat(filepath.Join(u.project, stubCalls)); err == nil {
		t.Error("the changed tool was called")
	}
}

func TestReleaseInstalledSecret(t *testing.T) {
	var good atomic.Value
	good.Store("Bearer made-up-birds-key")
	remote := httptest.NewServer(loginServer(&good))
	defer remote.Close()
	u := upgradeSecond(t, "installed")
	u.replaceIn("config.json", "http://remote.test", remote.URL)
	if !slices.Contains(u.offered(), "find") {
		t.Error("the secret was not sent")
	}
}

func TestReleaseConsentsToTheWorkspace(t *testing.T) {
	u := upgradeSecond(t, "consents",
		`call write_file {"path":"new.txt","content":"hi"}`, `call run_command {"command":"echo hi"}`)
	const storedID = "ddf2761fa0c12a0a51f583ba18cbac4c"
	id := releaseDigest(`["agentchat","serve-mcp","--root",".","--commands"] in ` + u.project)
	u.replaceIn("config.json", storedID, id)
	must(t, os.Rename(filepath.Join(u.home, "pins", storedID+".json"), filepath.Join(u.home, "pins", id+".json")))
	u.run("-w", "-p", "Go.", "--fail-on-refusal")
	wantText(t, readText(t, u.project, "new.txt"), "hi")
}

func TestReleaseConsentToAServer(t *testing.T) {
	u := upgradeSecond(t, "consents", "call book {}", "call ship {}")
	u.run("-p", "Go.", stubFlag)
	if got := readText(t, u.project, stubCalls); got != "book {}\n" {
		t.Errorf("only book was allowed for good, but the calls were:\n%s", got)
	}
}

func TestReleaseTrustInAFoldersInstructionsAndFlow(t *testing.T) {
	u := upgradeSecond(t, "consents")
	u.write(filepath.Join(u.project, "AGENTS.md"), "Answer in one line.")
	u.run("-p", "Go.")
	wantText(t, u.lastRequest().Get("messages.0.content").Raw, "Answer in one line.")
	u.write(filepath.Join(u.project, "flow.yaml"), readText(t, secondRelease, "flow.yaml"))
	u.run("flow", "run", "flow.yaml")
	wantText(t, readText(t, u.project, stubCalls), "find {}")
}
