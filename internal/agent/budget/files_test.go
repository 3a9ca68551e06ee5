package budget

import (
	"slices"
	"strings"
	"testing"

	"agentchat/internal/agent/seen"
	"agentchat/internal/tools"
)

func TestAHeldResultShowsItsEndWhichIsNotTakenForItsMiddle(t *testing.T) {
	file := seen.File{Text: strings.Repeat("same\n", 1000) + "last\n"}
	shown := newRig(t, Options{ResultBudget: 1000}).Hold(depot, tools.Result{Text: file.Text}).Text
	if !strings.HasSuffix(shown, "same\nlast\n") || len(shown) > 1000 {
		t.Errorf("got %q", shown)
	}
	if got := seen.Sight(file, 0, shown).To; got != 375 {
		t.Errorf("%d bytes count as seen", got)
	}
}

func TestOnlyAFileGetsTheFileBudget(t *testing.T) {
	r := newRig(t, Options{ResultBudget: DefaultResult, FileBudget: DefaultFile})
	result := tools.Result{Text: strings.Repeat("x", 64<<10)}
	if !r.Hold(depot, result).Partial || r.HoldFile(result).Partial {
		t.Error("the budgets are mixed up")
	}
	result.Seen = []tools.Sighting{{Path: "/a"}}
	if r.Hold(depot, result).Partial {
		t.Error("a file that was read is held")
	}
}

func TestSomeToolsAreOfferedWhateverTheBudget(t *testing.T) {
	list := filler(200)
	isLast := func(tool *tools.Tool) bool { return tool == list[199] }
	if got := newRig(t, Options{ToolBudget: 1, Always: isLast}, list...).say("go"); !slices.Contains(got, list[199].Name) {
		t.Errorf("offered %v", got)
	}
}

func TestFewerMatchesAreLoadedBesideTheWorkspace(t *testing.T) {
	list := filler(200)
	options := Options{ToolBudget: 4000, Always: func(tool *tools.Tool) bool { return tool == list[199] }}
	const message = "topic31x group1x group2x group3x"
	alone := newRig(t, Options{ToolBudget: 4000}, list...).say(message)
	beside := newRig(t, options, list...).say(message)
	if 2*len(beside) > len(alone) || !slices.Contains(beside, list[31].Name) {
		t.Errorf("offered %v, and %v with no workspace", beside, alone)
	}
	if named := newRig(t, options, list...).say(message + " " + list[50].Name); len(named) < 2*len(beside) {
		t.Errorf("offered %v for a message that names a tool", named)
	}
}
