package tools

import "testing"

func TestASummaryIsCutBetweenNames(t *testing.T) {
	list := []*Tool{{OwnName: "edit_file"}, {OwnName: "grep_files"}}
	for width, want := range map[int]string{50: "2 tools (edit_file, grep_files)", 18: "2 tools (edit_file, …)"} {
		if got := Summary(list, width); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
