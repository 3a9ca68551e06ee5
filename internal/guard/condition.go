package guard

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// A Condition is one test of an argument.
type Condition struct {
	Under   string          `json:"under,omitempty"`   // a path inside this folder
	Matches string          `json:"matches,omitempty"` // a regular expression for the whole value
	Equals  json.RawMessage `json:"equals,omitempty"`
}

// truth has a middle value, for what only the server could tell. min is "and", and yes minus it is "not".
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (c Condition) check() error {
	tests := []string{c.Under, c.Matches, string(c.Equals)}
	given := slices.DeleteFunc(tests, func(test string) bool { return test == "" })
	if len(given) != 1 {
		return errors.New(`needs exactly one of "under", "matches" and "equals"`)
	}
	if c.Under != "" && !filepath.IsAbs(store.ExpandHome(c.Under)) {
		return errors.New("needs an absolute folder, or one that starts with ~/")
	}
	for _, expression := range []string{c.Matches, c.anchored("")} {
		if _, err := regexp.Compile(expression); err != nil {
			return errors.New("has an invalid regular expression")
		}
	}
	return nil
}

func (c Condition) anchored(flags string) string { return `^(?` + flags + `:` + c.Matches + `)$` }

func holdsAll(conditions map[string]Condition, args json.RawMessage) truth {
	all := yes
	for name, condition := range conditions {
		// Servers differ on which of two equal keys counts, and some ignore case, so every one is tested.
		var answers []truth
		exact := false
		for _, m := range rawjson.Members(gjson.ParseBytes(args)) {
			if strings.EqualFold(m.Key, name) {
				answers = append(answers, condition.test(gjson.Parse(m.Raw), kindOf(name)))
				exact = exact || m.Key == name
			}
		}
		if !exact {
			answers = append(answers, no)
		}
		all = min(all, unanimous(answers))
	}
	return all
}

func unanimous(answers []truth) truth {
	if len(answers) == 0 || slices.Min(answers) != slices.Max(answers) {
		return maybe
	}
	return answers[0]
}

func (c Condition) test(value gjson.Result, kind argumentKind) truth {
	switch {
	case c.Equals != nil:
		return equal(gjson.ParseBytes(c.Equals), value)
	case value.IsArray():
		var answers []truth
		for _, item := range value.Array() {
			answers = append(answers, c.test(item, kind))
		}
		return unanimous(answers)
	case value.Type != gjson.String:
		return maybe
	case c.Matches != "" && kind.runs():
		return c.testCommand(value.Str, kind)
	case c.Matches != "":
		return c.matcher()(value.Str)
	}
	return c.testUnder(value.Str)
}

// matcher tries a dot both ways, since whether it should cross lines depends on the rule:
// a second line must not slip past a deny, nor in with an allow.
func (c Condition) matcher() func(string) truth {
	withinLine := regexp.MustCompile(c.anchored(""))
	acrossLines := regexp.MustCompile(c.anchored("s"))
	return func(text string) truth {
		return unanimous([]truth{truthOf(withinLine.MatchString(text)), truthOf(acrossLines.MatchString(text))})
	}
}

func (c Condition) testUnder(path string) truth {
	// What a relative path is relative to, and whether ".." is taken before or after a link, is up to the server.
	segments := strings.Split(strings.ReplaceAll(path, `\`, "/"), "/")
	if !filepath.IsAbs(path) || slices.Contains(segments, "..") {
		return maybe
	}
	folder, err := realPath(store.ExpandHome(c.Under))
	if err != nil {
		return maybe
	}
	target, err := realPath(path)
	if err != nil {
		return maybe
	}
	return within(folder, target, runtime.GOOS)
}

// within leaves open a path that differs only in case or in how its accents are composed, where most disks ignore
// that but some do not. So a deny holds for it, and an allow does not.
func within(folder, target, system string) truth {
	contains := func(folder, target string) bool {
		relative, err := filepath.Rel(folder, target)
		return err == nil && filepath.IsLocal(relative)
	}
	fold := func(path string) string { return strings.ToLower(strings.ToUpper(norm.NFD.String(path))) }
	switch {
	case contains(folder, target):
		return yes
	case (system == "darwin" || system == "windows") && contains(fold(folder), fold(target)):
		return maybe
	}
	return no
}

// equal leaves open what a server might convert: 1.0 for 1, or "true" for true.
func equal(want, got gjson.Result) truth {
	switch {
	case reflect.DeepEqual(rawjson.Decode([]byte(want.Raw)), rawjson.Decode([]byte(got.Raw))):
		return yes
	case want.IsBool() && got.IsBool():
		return no
	case want.Type != got.Type || want.Type == gjson.Number && want.Num == got.Num:
		return maybe
	}
	return no
}

// realPath follows the links in the part of path that exists.
func realPath(path string) (string, error) {
	path = filepath.Clean(path)
	_, err := os.Lstat(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return filepath.EvalSymlinks(path)
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
