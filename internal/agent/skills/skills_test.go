package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

func find(t *testing.T, text string) (Set, []error) {
	dir := t.TempDir()
	if err := store.Write(filepath.Join(dir, "birds", mainFile), []byte(text)); err != nil {
		t.Fatal(err)
	}
	return Find([]Place{{Dir: dir}})
}

func TestFrontMatter(t *testing.T) {
	for _, text := range []string{
		"---\nname: birds\ndescription: Use when: counting\n---\n",
		"\ufeff---\r\n# a comment\r\nname: birds # another\r\ndescription: 'Use when: counting'\r\n---",
		"---\nname: \"birds\"\ndescription: >\n  Use when:\n  counting\nmetadata:\n  name: other\n---\n",
	} {
		set, problems := find(t, text)
		if len(set) != 1 || set[0].Name != "birds" || set[0].Description != "Use when: counting" || problems != nil {
			t.Errorf("%q: got %v and %v", text, set, problems)
		}
	}
	for _, text := range []string{
		"", "# Birds", "---\n---", "---\nname: birds\n", "---\nname: birds\n---", "---\nname: [a\ndescription: b\n---",
		"---\nname: a/b\ndescription: c\n---", "---\nname: a\ndescription: caf\xe9\n---", "---\n- a\n---",
	} {
		if set, problems := find(t, text); len(set) > 0 || !strings.Contains(fmt.Sprint(problems), mainFile) {
			t.Errorf("%q: got %v and %v", text, set, problems)
		}
	}
}

func TestReadStaysInsideTheSkill(t *testing.T) {
	set, _ := find(t, "---\nname: birds\ndescription: d\n---\nCount.")
	outside := filepath.Join(set[0].dir, "..", "other")
	if err := store.Write(outside, []byte("private")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(outside, filepath.Join(set[0].dir, "link")); err != nil {
		t.Skip(err)
	}
	for _, file := range []string{"../other", outside, "link"} {
		if text, err := set[0].Source.File(t.Context(), file); err == nil || !strings.Contains(err.Error(), "outside") {
			t.Errorf("%s: got %q and %v", file, text, err)
		}
	}
}

func TestPromptKeepsToItsBudget(t *testing.T) {
	var set Set
	for i := range 50 {
		set = append(set, Skill{Name: fmt.Sprint("skill-", i), Description: strings.Repeat("鹭", 300)})
	}
	for budget, want := range map[int]string{6000: "skill-49: 鹭", 1000: "skill-49", 300: "more"} {
		if got := set.Prompt(budget); len(got) > budget+50 || !strings.Contains(got, want) {
			t.Errorf("in %d bytes: %s", budget, got)
		}
	}
}

func TestOwnSkillIsNotReplaced(t *testing.T) {
	places := []Place{{Dir: t.TempDir(), Own: true}, {Dir: t.TempDir(), Own: true}, {Dir: t.TempDir()}}
	for i, place := range places {
		text := fmt.Appendf(nil, "---\nname: birds\ndescription: number %d\n---", i)
		if err := store.Write(filepath.Join(place.Dir, fmt.Sprint("folder", i), mainFile), text); err != nil {
			t.Fatal(err)
		}
	}
	set, problems := Find(places)
	if len(set) != 1 || set[0].Description != "number 1" || !strings.Contains(fmt.Sprint(problems), "folder2") {
		t.Errorf("got %v and %v", set, problems)
	}
}

func TestGroupsUserOnlyAndArguments(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a/b/ship": "\ufeff---\r\nname: ship\r\ndescription: d\r\ndisable-model-invocation: true # mine\r\n---\r\n" +
			"Ship $ARGUMENTS, to $ARGUMENTS[1]; $ARGUMENTS_FILE.",
		"a/count":         "---\nname: count\ndescription: d\ndisable-model-invocation: false\n---",
		"a/count/example": "---\nname: inner\ndescription: d\n---",
	} {
		if err := store.Write(filepath.Join(dir, name, mainFile), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Symlink(dir, filepath.Join(dir, "a", "loop"))
	set, problems := Find([]Place{{Dir: dir}})
	if listed := set.Prompt(0); len(set) != 2 || problems != nil || !strings.HasSuffix(listed, ":\n- count: d") {
		t.Fatalf("got %v, %v and %q", set, problems, listed)
	}
	for _, args := range []string{`{"name":"ship"}`, `{"name":"ship","file":"./SKILL.md"}`} {
		if result := set.Tool().Run(t.Context(), tools.Call{Args: []byte(args)}); !result.Failed {
			t.Errorf("%s: got %s", args, result)
		}
	}
	result, err := set[1].Load(t.Context(), "$1 prod")
	if err != nil || !strings.Contains(result.String(), "Ship $1 prod, to prod; $ARGUMENTS_FILE.") {
		t.Errorf("got %s and %v", result, err)
	}
}
