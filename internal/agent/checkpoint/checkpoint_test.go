package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

// A bench is a folder and one chat's store.
type bench struct {
	*Store
	t   failer
	dir string
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBench(t *testing.T) *bench {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	b := &bench{t: t, dir: filepath.Join(top, "work")}
	must(t, os.Mkdir(b.dir, 0o755))
	limits := Limits{File: 100, Folder: 5000, Entries: 500, Quota: 1 << 20}
	b.Store = New(Options{Dir: filepath.Join(top, "stores", "one"), Folder: b.dir, Limits: limits, Access: func(path string) Access {
		return max(map[string]Access{"secret": Hidden, "steers": ReadOnly}[filepath.Base(path)], Open)
	}})
	t.Cleanup(func() {
		b.Close()
		_ = filepath.WalkDir(top, func(path string, e fs.DirEntry, _ error) error {
			if e.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
	})
	return b
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) put(name, text string) {
	must(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	must(b.t, os.WriteFile(b.path(name), []byte(text), 0o644))
}

func (b *bench) step(turn int, work func()) {
	b.t.Helper()
	must(b.t, b.Begin(context.Background(), Step{Turn: turn, WholeFolder: true}))
	work()
	must(b.t, b.End(time.Time{}))
}

func (b *bench) rewind(turns ...int) Outcome {
	b.t.Helper()
	outcome, err := b.Rewind(turns, true)
	must(b.t, err)
	return outcome
}

// picture describes all that is in the folder.
func (b *bench) picture() map[string]string {
	all := map[string]string{}
	var visit func(path string)
	visit = func(path string) {
		info, err := os.Lstat(path)
		must(b.t, err)
		text, _ := os.Readlink(path)
		if text == "" && info.Mode()&0o500 != 0o500 {
			_ = os.Chmod(path, info.Mode()|0o500)
			defer func() { _ = os.Chmod(path, info.Mode()) }()
		}
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			text = string(data)
		}
		all[strings.TrimPrefix(path, b.dir)] = fmt.Sprint(info.Mode(), " ", text)
		if info.IsDir() {
			entries, _ := os.ReadDir(path)
			for _, e := range entries {
				visit(filepath.Join(path, e.Name()))
			}
		}
	}
	visit(b.dir)
	return all
}

func (b *bench) is(want map[string]string) {
	b.t.Helper()
	if got := b.picture(); !maps.Equal(got, want) {
		b.t.Fatalf("the folder is\n%q, want\n%q", got, want)
	}
}

func (b *bench) holds(name, want string) {
	b.t.Helper()
	if got, _ := os.ReadFile(b.path(name)); string(got) != want {
		b.t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

// kill leaves the store as a killed process would.
func (b *bench) kill() {
	b.release()
	b.Store = New(b.options)
}

func (b *bench) scramble(t *rapid.T) {
	names := []string{"a", "b", "with space", "灰鹭"}
	if runtime.GOOS == "linux" {
		names = append(names, "not\xffutf8\n")
	}
	path := rapid.Custom(func(t *rapid.T) string {
		return b.path(filepath.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "parts")...))
	})
	for range rapid.IntRange(1, 8).Draw(t, "changes") {
		at := path.Draw(t, "path")
		if resolved, _ := filepath.EvalSymlinks(filepath.Dir(at)); resolved != "" && resolved != filepath.Dir(at) {
			continue
		}
		// Whatever fails has changed nothing, or something that must be taken back all the same.
		switch rapid.IntRange(0, 6).Draw(t, "kind") {
		case 0, 1:
			_ = os.MkdirAll(filepath.Dir(at), 0o755)
			_ = os.WriteFile(at, []byte(rapid.StringMatching("[xy]{0,2}").Draw(t, "text")), 0o644)
		case 2:
			_ = os.RemoveAll(at)
		case 3:
			_ = os.Rename(at, path.Draw(t, "to"))
		case 4:
			_ = os.Symlink(rapid.SampledFrom(names).Draw(t, "target"), at)
		case 5:
			_ = os.Chmod(at, rapid.SampledFrom([]fs.FileMode{0o755, 0o500, 0o700 | fs.ModeSticky}).Draw(t, "mode"))
		case 6:
			_ = os.MkdirAll(at, 0o750)
		}
	}
}

func TestAnyChangesAreTakenBackAndMadeAgain(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		b := newBench(t)
		b.t = rt
		defer func() { b.Close() }()
		b.scramble(rt)
		pictures := []map[string]string{b.picture()}
		for turn := range 3 {
			must(rt, b.Begin(context.Background(), Step{Turn: turn, WholeFolder: true}))
			b.scramble(rt)
			switch rapid.IntRange(0, 2).Draw(rt, "ending") {
			case 0:
				b.kill()
			case 1:
				must(rt, b.End(time.Time{}))
				b.Close()
			case 2:
				must(rt, b.End(time.Time{}))
			}
			pictures = append(pictures, b.picture())
		}
		b.rewind(2)
		b.is(pictures[2])
		b.rewind(0, 1)
		b.is(pictures[0])
		b.Close()
		_, err := b.Redo([]int{0, 1, 2})
		must(rt, err)
		b.is(pictures[3])
	})
}

func TestWhatSomeoneElseChangedIsLeftAndNamed(t *testing.T) {
	b := newBench(t)
	b.put("after", "1")
	b.put("between", "1")
	b.step(1, func() { b.put("after", "2"); b.put("between", "2"); b.put("new/ours", "2") })
	b.put("between", "mine")
	b.step(2, func() { b.put("between", "3") })
	b.put("after", "mine")
	b.put("new/theirs", "mine")
	got := b.rewind(1, 2)
	for name, want := range map[string]string{"after": "mine", "between": "mine", "new/theirs": "mine", "new/ours": ""} {
		b.holds(name, want)
	}
	if want := []Name{Name(b.path("between")), Name(b.path("after")), Name(b.path("new"))}; !slices.Equal(got.Changed, want) {
		t.Errorf("it named %q", got.Changed)
	}
}

func TestAChangeThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	b := newBench(t)
	b.put("a", "1")
	info, _ := os.Stat(b.path("a"))
	time.Sleep(30 * time.Millisecond) // so that the file is not racy
	b.step(1, func() {
		b.put("a", "2")
		must(t, os.Chtimes(b.path("a"), info.ModTime(), info.ModTime()))
	})
	b.rewind(1)
	b.holds("a", "1")
}

func TestTwoChatsDoNotTakeBackEachOthersWork(t *testing.T) {
	b := newBench(t)
	other := &bench{t: t, dir: b.dir, Store: New(b.options)}
	other.options.Dir += "-other"
	defer other.Close()
	b.step(1, func() {
		b.put("ours", "1")
		other.step(1, func() { b.put("theirs", "2") })
	})
	b.rewind(1)
	b.holds("ours", "")
	b.holds("theirs", "2")
}

func TestLargeFilesAreNeverLost(t *testing.T) {
	b := newBench(t)
	large := strings.Repeat("x", 200)
	b.put("d/moved", large)
	b.put("grown", large+"g")
	b.put("small", "1")
	b.step(1, func() {
		must(t, os.Rename(b.path("d"), b.path("e")))
		b.put("grown", large+"more")
		b.put("made", large+"made!")
		b.put("small", large+"small!")
	})
	after := b.picture()
	if got := b.rewind(1); !slices.Equal(got.Unsaved, []Name{Name(b.path("grown"))}) || got.Changed != nil {
		t.Errorf("got %+v", got)
	}
	for name, want := range map[string]string{"d/moved": large, "e/moved": "", "grown": large + "more", "made": "", "small": "1"} {
		b.holds(name, want)
	}
	b.Close()
	_, err := b.Redo([]int{1})
	must(t, err)
	b.is(after)
}

func TestRepositoriesAndRebuiltFoldersAreNotTouched(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{".git/HEAD", "node_modules/x", "target/CACHEDIR.TAG", "src/a"} {
		b.put(name, "1")
	}
	b.step(1, func() {
		for _, name := range []string{".git/HEAD", "node_modules/x", "target/y", "src/CACHEDIR.TAG", "src/a", "new/node_modules/z"} {
			b.put(name, "22")
		}
	})
	if got := b.rewind(1); len(got.Commits) != 1 || got.Changed != nil {
		t.Errorf("got %+v", got)
	}
	for name, want := range map[string]string{".git/HEAD": "22", "node_modules/x": "22", "target/y": "22", "src/a": "1", "new/node_modules/z": ""} {
		b.holds(name, want)
	}
}

func TestARepositoryThatACommandMadeIsDisarmed(t *testing.T) {
	b := newBench(t)
	before := b.picture()
	b.step(1, func() { b.put("sub/.git/config", "1") })
	_, err := b.DisarmRepositories()
	must(t, err)
	b.holds("sub/_git/config", "1")
	b.rewind(1)
	b.is(before)
}

func TestOnlyTheNamedFilesAreSaved(t *testing.T) {
	b := newBench(t)
	b.put("a", "1")
	b.put("other", "1")
	before := b.picture()
	must(t, b.Begin(t.Context(), Step{Turn: 1, Files: []string{b.path("a"), b.path("new/deep/b")}}))
	b.put("a", "2")
	b.put("new/deep/b", "2")
	b.kill()
	b.rewind(1)
	b.is(before)
	if b.tree != nil {
		t.Error("the folder was scanned")
	}
}

func TestWhatIsWrittenLongAfterAKillIsSomeoneElses(t *testing.T) {
	b := newBench(t)
	must(t, b.Begin(t.Context(), Step{Turn: 1, WholeFolder: true}))
	b.kill()
	past := time.Now().Add(-time.Minute)
	for _, name := range []string{beatName, journalName} {
		must(t, os.Chtimes(filepath.Join(b.options.Dir, name), past, past))
	}
	b.put("mine", "1")
	b.rewind(1)
	b.holds("mine", "1")
}

func TestARestoreThatStopsHalfwayCanBeRunAgain(t *testing.T) {
	b := newBench(t)
	b.put("a", "1")
	b.put("z", "1")
	before := b.picture()
	b.step(1, func() { b.put("a", "2"); b.put("z", "2") })
	after := b.picture()
	r, err := b.plan([]int{1}, false)
	must(t, err)
	must(t, r.make(r.Done[0]))
	must(t, os.WriteFile(draftOf(b.path("z")), nil, 0o600))
	b.kill()
	b.rewind(1)
	b.is(before)
	_, err = b.Redo([]int{1})
	must(t, err)
	b.is(after)
}

func TestAStoreThatCannotBeWrittenFailsTheStepAndLosesNothing(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	b := newBench(t)
	b.put("a", "1")
	must(t, b.Begin(t.Context(), Step{Turn: 1, WholeFolder: true}))
	b.put("a", "2")
	good := b.copies.base.file
	b.copies.base.file = full
	must(t, b.End(time.Time{}))
	if b.Begin(t.Context(), Step{Turn: 2, WholeFolder: true}) == nil {
		t.Error("a step began, though nothing could be saved")
	}
	b.copies.base.file = good
	b.rewind(1)
	b.holds("a", "1")
}

func TestTheQuotaTakesTheOldestFirst(t *testing.T) {
	b := newBench(t)
	b.options.Limits = Limits{File: 20_000, Folder: 30_000, Entries: 10, Quota: 100_000}
	for turn := range 30 {
		if turn < 10 { // ten chats of one turn, and then one of many
			b.Close()
			b.options.Dir = filepath.Join(filepath.Dir(b.options.Dir), fmt.Sprint("chat", turn))
			b.Store = New(b.options)
		}
		b.step(turn, func() { b.put("a", strings.Repeat(fmt.Sprintf("%02d", turn), 5000)) })
		if size := evict(b.options.Dir, 1<<30) + b.copies.size(); size > 100_000 {
			t.Fatalf("the stores have %d bytes in turn %d", size, turn)
		}
	}
	b.rewind(29)
	b.holds("a", strings.Repeat("28", 5000))
	if got := b.rewind(10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28); len(got.Unsaved) != 1 {
		t.Errorf("got %+v", got)
	}
	for i := range 10 {
		b.put(fmt.Sprint(i), "")
	}
	if err := b.Begin(t.Context(), Step{WholeFolder: true}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestASurveyNamesWhatCouldNotBeTakenBack(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"a", "d/secret", "steers/a", "steers/secret", "d/.git/HEAD", "../outside"} {
		b.put(name, "1")
	}
	b.put("large", strings.Repeat("x", 200))
	must(t, os.Link(b.path("a"), b.path("twin")))
	must(t, os.Link(b.path("../outside"), b.path("shared")))
	must(t, b.Begin(t.Context(), Step{WholeFolder: true}))
	got := filepath.ToSlash(strings.ReplaceAll(fmt.Sprint(b.Survey()), b.dir, ""))
	if want := "{[/d/.git /large /shared /steers] [/d/secret /steers/secret]}"; got != want && runtime.GOOS != "windows" {
		t.Errorf("got %s", got)
	}
}
