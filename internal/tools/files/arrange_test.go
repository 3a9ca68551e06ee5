package files

import (
	"os"
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

func TestFilesAreArrangedAndNothingIsReplaced(t *testing.T) {
	r := setUp(t, "a.txt", "\ufeffone\r\ntwo", "b.txt", "b", "d/c.txt", "c", "app/.env", "x", "x/workflows/ci.yml", "x")
	r.options.Paths = sensitive.New()
	for _, step := range []struct {
		tool, one, two, failure string
	}{
		{"append_file", "a.txt", "three", ""},
		{"append_file", "missing.txt", "x", "missing.txt"},
		{"move_file", "a.txt", "b.txt", "exists already"},
		{"move_file", "a.txt", "d", ""},
		{"move_file", "b.txt", "new/", ""},
		{"copy_file", "d", "e/f", ""},
		{"copy_file", "d", "d/inner", "inside itself"},
		{"copy_file", "app", "copy", "holds secrets"},
		{"move_file", "x", ".github", "holds secrets or settings"},
		{"move_file", "d", "../out", "outside"},
		{"delete_file", "app", "", "holds secrets"},
		{"delete_file", ".", "", "the root itself"},
		{"delete_file", "d", "", ""},
		{"create_directory", "g/h", "", ""},
	} {
		given := map[string]args{
			"append_file": {"path": step.one, "text": step.two},
			"move_file":   {"source": step.one, "destination": step.two},
			"copy_file":   {"source": step.one, "destination": step.two},
		}[step.tool]
		if given == nil {
			given = args{"path": step.one}
		}
		got := tools.Find(r.ArrangingTools(), step.tool).Run(t.Context(), tools.Call{Args: rawjson.Encode(given)})
		if got.Failed != (step.failure != "") || !strings.Contains(got.Text, step.failure) {
			t.Errorf("%v gave %s", step, got)
		}
	}
	r.holds("e/f/a.txt", "\ufeffone\r\ntwo\r\nthree\r\n")
	r.holds("new/b.txt", "b")
	r.holds("d/c.txt", "")
	if info, err := os.Stat(r.path("g/h")); err != nil || !info.IsDir() {
		t.Error(err)
	}
}
