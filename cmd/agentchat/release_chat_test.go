package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var storedChat = []string{"chats", "media"}

const storedChatID = "20261227-122053-wt2q2"

func (u *upgraded) resume() {
	u.t.Helper()
	u.run("--continue", "-p", "Go on.", stubFlag, "--mask", "--vision", "--result-budget=2000")
}

// sentMessages leaves out the system prompt, which is not part of a chat.
func (u *upgraded) sentMessages() string {
	return u.lastRequest().Get(`messages.#(role!="system")#`).Raw
}

func TestReleaseChatIsExported(t *testing.T) {
	u := upgrade(t, storedChat)
	want := u.localize(readText(t, releaseData, "chat-export.json"))
	// The release exported only the beginning of a held result.
	held := gjson.Get(readText(t, releaseData, "home/chats/"+storedChatID+"/res_gaiqj3ye"), "data.text")
	want = strings.Replace(want, gjson.Get(want, "messages.12.content").Raw, held.Raw, 1)
	wantKept(t, want, u.run("chats", "export", "--format", "json"), anyDepth)
	wantText(t, u.run("chats", "list"), storedChatID, "Who is the contact?")
	wantText(t, u.run("chats", "show", storedChatID), "I have the contact.", "All four are done.")
}

func TestReleaseChatIsResumed(t *testing.T) {
	u := upgrade(t, storedChat)
	u.resume()
	wantKept(t, u.localize(readText(t, releaseData, "chat-resumed.json")), u.sentMessages(), anyDepth)

	// The file now has lines of both builds.
	before := decodeExactly(t, u.sentMessages()).([]any)
	u.resume()
	after := decodeExactly(t, u.sentMessages()).([]any)
	if len(after) != len(before)+2 {
		t.Fatalf("%d messages, and %d a turn later", len(before), len(after))
	}
	wantKept(t, indented(t, before), indented(t, after[:len(before)]), 0)
}

func TestReleaseChatKeepsItsMasks(t *testing.T) {
	u := upgrade(t, storedChat, `call note {"to":"[EMAIL_1]","copy":"[EMAIL_2]"}`)
	u.resume()
	wantText(t, readText(t, u.project, stubCalls), `note {"to":"bo@example.org","copy":"ann@example.com"}`)
}

func TestReleaseChatKeepsItsHeldResult(t *testing.T) {
	u := upgrade(t, storedChat, `call read_result {"id":"res_gaiqj3ye","pattern":"heron"}`)
	u.resume()
	wantText(t, u.lastRequest().Get("messages|@reverse|0.content").Str, "the heron is in the middle")
}

func TestReleaseChatBecomesAFlow(t *testing.T) {
	u := upgrade(t, storedChat)
	flow := u.run("flow", "from-chat")
	want := readText(t, releaseData, "chat-flow.yaml")
	if !slices.Equal(withoutComments(flow), withoutComments(want)) {
		t.Errorf("got:\n%s\nwant:\n%s", flow, want)
	}
	u.write(filepath.Join(u.project, "made.yaml"), want)
	u.run("flow", "run", "made.yaml", stubFlag)
	wantText(t, readText(t, u.project, stubCalls), `note {"ticket":"TK-48213"}`)
}

func withoutComments(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(strings.TrimSpace(line), "#")
	})
}
