package coach

import (
	"os"
	"path/filepath"
	"testing"
	_ "time/tzdata" // the system may have none

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

func object(text string) rawjson.Object { return rawjson.Members(gjson.Parse(text)) }

func folderWith(t *testing.T, name, text string) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestAnEditIsCutDownToWhatItChanges(t *testing.T) {
	const text = "a = 1\n\nb = 1\nb = 1\n"
	for given, want := range map[string]string{
		`{"old":"a = 1\nb = 1\n","new":"a = 2\nb = 1\n"}`: `{"old":"a = 1\n","new":"a = 2\n"}`,
		`{"old":"a = 1\\n\\nb","new":"a = 2\\n\\nb"}`:     `{"old":"a = 1\n","new":"a = 2\n"}`,
		`{"old":"a = 1\nb = 1\n","new":"a = 1\nb = 2\n"}`: "", // the changed line occurs twice
		`{"old":"a = 1\n\nb = 1","new":"a = 2\n\nb = 1"}`: "", // it matches as it is
		`{"old":"c\na = 1\n","new":"c\nd\na = 1\n"}`:      "", // its place is unclear
	} {
		if want == "" {
			want = given
		}
		equal(t, narrowed(object(given), "old", "new", text).String(), want)
	}
}

func TestAnEditOfAnUnseenFileIsNotMended(t *testing.T) {
	const given = `{"path":"a","old":"one\nx","new":"two\nx"}`
	equal(t, mender{folder: folderWith(t, "a", "one\n")}.withEdit(object(given)).String(), given)
}

func TestAFileKeepsItsNameInAFolder(t *testing.T) {
	mend := mender{folder: folderWith(t, "a.txt", "")}
	for given, want := range map[string]string{".": "a.txt", "new/": "new/a.txt", "b.txt": "b.txt", "..": ".."} {
		args := mend.withDestination(object(`{"source":"a.txt","destination":` + quote(given) + `}`))
		equal(t, args.Get("destination").Str, want)
	}
}

func TestAZoneGetsItsRegion(t *testing.T) {
	clock := tool("clock", tools.Hints{}, `{"properties":{"zone":{"description":"An IANA name"},"note":{}}}`)
	for given, want := range map[string]string{"India/Kolkata": "Asia/Kolkata", "New York": "America/New_York", "UTC": "UTC", "Mars": "Mars"} {
		args := withZones(clock, object(`{"zone":`+quote(given)+`,"note":"Paris"}`))
		equal(t, args.String(), `{"zone":`+quote(want)+`,"note":"Paris"}`)
	}
}

func TestOnlyACallThatCannotHelpIsTakenBack(t *testing.T) {
	outside := tool("outside", tools.Hints{OpenWorld: true}, `{}`)
	c := Coach{Folder: folderWith(t, "a", ""), Serves: func(*tools.Tool) bool { return true }}
	isTaken := func(tool *tools.Tool, args string, before ...tools.Result) bool {
		turn := newProgress([]*tools.Tool{tool})
		call := loop.Call{Name: tool.Name, Args: []byte(args)}
		for _, result := range before {
			turn.addResult(call, &result)
		}
		c.review(&call, turn, nil)
		return call.Problem != ""
	}
	read, change := offered[0], offered[2]
	equal(t, isTaken(change, `{"path":"a"}`), false)
	equal(t, isTaken(change, `{"path":"missing"}`), true)
	equal(t, isTaken(change, `{"path":"../elsewhere"}`), false)
	equal(t, isTaken(change, `{"path":"a"}`, tools.Result{}), true)
	equal(t, isTaken(read, `{"path":"a"}`, tools.Result{}), false)
	equal(t, isTaken(read, `{"path":"a"}`, tools.Result{Failed: true}), true)
	equal(t, isTaken(outside, `{}`, tools.Result{}), false)
}
