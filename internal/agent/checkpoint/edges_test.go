package checkpoint

import (
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestARestoreThatStopsBetweenRemovingAndMakingCanBeRunAgain(t *testing.T) {
	b := newBench(t)
	b.put("file", "1")
	b.put("folder/a", "2")
	before := b.picture()
	b.step(1, func() {
		must(t, os.Remove(b.path("file")))
		must(t, os.RemoveAll(b.path("folder")))
		b.put("file/b", "3")
		b.put("folder", "4")
	})
	must(t, os.RemoveAll(b.path("file")))
	must(t, os.Remove(b.path("folder")))
	b.kill()
	b.rewind(1)
	b.is(before)
}

func TestTheFolderItselfComesBack(t *testing.T) {
	b := newBench(t)
	b.put("d/a", "1")
	before := b.picture()
	b.step(1, func() { must(t, os.RemoveAll(b.dir)) })
	b.rewind(1)
	b.is(before)
}

func TestQuietJobsCanMoveAFileButNotFillOne(t *testing.T) {
	b := newBench(t)
	b.put("moved", "1")
	b.put("edited", "2")
	must(t, b.Watch(t.Context(), 1, func() bool { return true }))
	must(t, os.Rename(b.path("moved"), b.path("there")))
	b.put("edited", "mine")
	must(t, b.End(time.Time{}))
	b.rewind(1)
	b.holds("moved", "1")
	b.holds("there", "")
	b.holds("edited", "mine")
}

func TestTheTargetOfALinkThatSteersIsReadOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a link needs a privilege")
	}
	b := newBench(t)
	b.put("target", "1")
	must(t, os.Symlink("target", b.path("steers")))
	must(t, b.Begin(t.Context(), Step{Turn: 1, WholeFolder: true}))
	if got := b.Survey().ReadOnly; !slices.Contains(got, b.path("target")) {
		t.Errorf("only %q are read-only", got)
	}
}

func TestAFolderOfAgentchatsOwnIsNoChange(t *testing.T) {
	b := newBench(t)
	b.options.Own = []string{b.path("state/own")}
	b.step(1, func() { b.put("state/own/log", "1") })
	if sum, _ := b.Sum([]int{1}); sum.Changes != nil {
		t.Errorf("it recorded %v", sum.Changes)
	}
}
