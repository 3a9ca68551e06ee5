package budget

import (
	"slices"
	"testing"

	"agentchat/internal/tools"
)

func TestBudgetsOnlyScaleDown(t *testing.T) {
	for window, want := range map[int]int{0: DefaultTools, 100: 1000, 8192: 6144, 1 << 30: DefaultTools} {
		if got := ScaledDown(DefaultTools, window); got != want {
			t.Errorf("a window of %d gives %d, not %d", window, got, want)
		}
	}
}

func TestLocalToolsAreRankedLikeAnyOther(t *testing.T) {
	local := tool("heron", "Count herons.")
	local.Server = nil
	local.Name = local.OwnName
	r := newRig(t, Options{ToolBudget: 2000}, append(filler(50), local)...)
	if slices.Contains(r.say("hello"), local.Name) || !slices.Contains(r.say("count the herons"), local.Name) {
		t.Errorf("offered: %v", r.offered())
	}
	if got := listNames([]*tools.Tool{local}, 100); got != "local: heron" {
		t.Errorf("listed as %q", got)
	}
}
