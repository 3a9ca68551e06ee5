//go:build unix

package main

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// blank matches the rest of a question that waits for a typed value.
const blank = `[^\n]* \x08$`

func (u *user) write(name, text string) {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) finds(name, text string) {
	u.t.Helper()
	data, err := os.ReadFile(filepath.Join(u.dir, name))
	if !strings.Contains(string(data), text) {
		u.t.Errorf("%s lacks %q: %q, %v", name, text, data, err)
	}
}

// ends waits for a command that is no chat to print pattern and succeed.
func (u *user) ends(pattern string) {
	u.t.Helper()
	u.after(pattern, "")
	if err := u.cmd.Wait(); err != nil {
		u.t.Fatal(err)
	}
}

func TestEditCopyAndExport(t *testing.T) {
	t.Parallel()
	u := sitDownIn(t, t.TempDir(), []string{"SSH_TTY=far"}, []string{"say **a** heron!"})
	u.write("chat.md", "mine")
	u.after(prompt, "/edit draft\r")
	u.after("heron!"+prompt, "/copy\r")
	u.after("\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("**a** heron!"))+"\a"+prompt, "/export chat.md\r")
	u.after("exists.*Replace it.*: ", "n\r")
	u.after(prompt, "")
	u.finds("chat.md", "mine")
	u.after("", "/export chat.md\r")
	u.after("Replace it.*: ", "y\r")
	u.leave("chat.md", "draft and more")
	u.finds("chat.md", "**a** heron!")
}

func TestAnEditorThatFailsSendsNothing(t *testing.T) {
	t.Parallel()
	u := sitDownIn(t, t.TempDir(), []string{"VISUAL=false"}, []string{"say one!"})
	u.after(prompt, "/edit draft\r")
	u.leave("error")
}

func TestTypedAttachments(t *testing.T) {
	u := sitDown(t, []string{"say one!", "say two!"})
	u.write("notes.txt", "three herons")
	u.after(prompt, "read @not\t\r")
	u.after("attached notes.txt.*one!"+prompt, "!echo egret$((1+1)); exit 3\r")
	u.after("egret2.*exit status 3.*next message"+prompt, "why?\r")
	u.leave("two!", ".*three herons.*", ".*egret2.*")
}

func TestResumeFromAList(t *testing.T) {
	u := sitDown(t, []string{"say one!", "say two!"})
	u.after(prompt, "about herons\r")
	u.after("one!"+prompt, "/new\r")
	u.after("new conversation"+prompt, "/resume\r")
	u.after("about herons.*Number or name"+blank, "1\r")
	u.after("one!"+prompt, "/retry\r")
	u.leave("two!", "about herons", "about herons")
}

func TestRevokingAnApproval(t *testing.T) {
	post := `call post {"text":"x"}`
	u := sitDown(t, []string{post, "say one!", post, "say two!"}, "--mcp", "stub")
	u.after("6 tools"+prompt, "go\r")
	u.after("Run it.*: ", "a\r")
	u.after("one!"+prompt, "/guard\r")
	u.after(`1 [^\n]*post`+prompt, "/guard revoke 1\r")
	u.after("no rules"+prompt, "again\r")
	u.after("Run it.*: ", "n\r")
	u.leave("two!", "go", "posted", "again", ".*declined.*")
}

func TestTrustingAChangedTool(t *testing.T) {
	u := sitDown(t, []string{"call look {}", "say done!"}, "--mcp", "stub")
	u.after("6 tools"+prompt, "/tools\r")
	u.after("Looks around"+prompt, "")
	u.write("changed", "")
	u.after("", "/mcp reload stub\r")
	u.after("changed"+prompt, "/trust\r")
	u.after("around.*elsewhere.*Accept it.*: ", "n\r")
	u.after("0 accepted"+prompt, "/trust\r")
	u.after("Accept it.*: ", "y\r")
	u.after("1 accepted"+prompt, "go\r")
	u.leave("done!", "go", "a heron")
}

func TestAServerAsksTheUserAndTheModel(t *testing.T) {
	u := sitDown(t, []string{"say an egret"}, "--mcp", "stub")
	u.after("6 tools"+prompt, "/call form\r")
	u.after(`Who are you.*Answer\?.*: `, "y\r")
	u.after("age:"+blank, "old\r")
	u.after("old\r\n.*age:"+blank, "7\r")
	u.after(`Send\?.*: `, "y\r")
	u.after(`"age": ?7`+prompt, "/call sample\r")
	u.after("name a bird.*Send it.*: ", "y\r")
	u.leave("an egret", "name a bird")
}

func TestInstallAsksForASecret(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	web := newWeb(filepath.Join(dir, "web.txt"))
	defer web.Close()
	u := sitDownIn(t, dir, []string{"AGENTCHAT_REGISTRY=" + web.URL}, nil, "mcp", "install", "com.example/birds")
	u.after("BIRDS_KEY.*skips"+blank, "hush-hush\r")
	if shown := u.after(".*Install it.*: ", "y\r"); strings.Contains(shown, "hush-hush") {
		t.Errorf("the secret was shown: %q", shown)
	}
	u.ends("added birds")
	u.finds(".home/config.json", `"${file:`)
}

func TestLoginAndLogout(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	web := newWeb(filepath.Join(dir, "web.txt"))
	defer web.Close()
	locked := web.URL + "/locked"
	program, _ := exec.LookPath("agentchat")
	env := []string{"PATH=" + filepath.Dir(program)} // so that no browser is found
	browse := func(u *user) {
		address := u.after(`http://\S+/authorize\?[\w%=&.+~-]+[\s\x1b]`, "")
		page, err := http.Get(address[:len(address)-1])
		if err != nil {
			t.Fatal(err)
		}
		page.Body.Close()
	}

	u := sitDownIn(t, dir, env, nil, "mcp", "login", locked, "--client-id", "mine")
	browse(u)
	u.ends("signed in")
	u.finds("web.txt", "client_id=mine")
	sitDownIn(t, dir, env, nil, "mcp", "call", "look", "--mcp", locked).ends("a heron")
	sitDownIn(t, dir, env, nil, "mcp", "logout", locked, "--client-id", "mine").ends("signed out")
	u.finds("web.txt", "POST /revoke")

	u.write(".home/config.json", `{"mcpServers": {"locked": {"url": "`+locked+`"}}}`)
	u = sitDownIn(t, dir, env, nil)
	u.after("login locked"+prompt, "/mcp login locked\r")
	browse(u)
	u.after("6 tools"+prompt, "/call look\r")
	u.leave("a heron")
	u.finds("web.txt", "client_id=registered")
}

func TestGatewayOverHTTP(t *testing.T) {
	t.Parallel()
	const token = "a-token-that-is-long-enough-to-serve"
	dir := t.TempDir()
	(&user{t: t, dir: dir}).write("token", token+"\n")
	u := sitDownIn(t, dir, nil, nil, "gateway", "--http", "0", "--token-file", "token", "--mcp", "stub")
	address := u.after(`http://127\S+/mcp`, "")
	refused, err := http.Post(address, "application/json", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	defer refused.Body.Close()
	if body, _ := io.ReadAll(refused.Body); refused.StatusCode != http.StatusUnauthorized {
		t.Errorf("with no token: %s %s", refused.Status, body)
	}
	header := "--mcp-header=Authorization: Bearer " + token
	sitDownIn(t, t.TempDir(), nil, nil, "mcp", "call", "look", "--mcp", address, header).ends("a heron")
}

func TestWatchCallsAgainAfterAChange(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	(&user{t: t, dir: dir}).write("a.txt", "a heron")
	u := sitDownIn(t, dir, nil, nil, "mcp", "call", "read_file", "path=a.txt", "--watch", "a.txt", "--mcp", serve+" --root .")
	u.after("a heron.*watching", "")
	u.write("a.txt", "two egrets")
	u.after("two egrets", "\x03")
	if err := u.cmd.Wait(); u.cmd.ProcessState.ExitCode() != 130 {
		t.Error(err)
	}
}

func TestCompletionAndHistorySearch(t *testing.T) {
	u := sitDown(t, []string{"say one!", "say two!", "say three!"}, "--mcp", serve+" --root .")
	u.write("heron.go", "package wading")
	u.after("7 tools"+prompt, "about egrets\r")
	u.after("one!"+prompt, "/code-r\tfilep\ther\t\r")
	u.after("two!"+prompt, "\x12egr\r")
	u.leave("three!", "about egrets", ".*package wading.*", "about egrets")
}
