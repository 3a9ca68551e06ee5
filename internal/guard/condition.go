package guard

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/rawjson"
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
	if len(slices.DeleteFunc([]string{c.Under, c.Matches, string(c.Equals)}, func(s string) bool { return s == "" })) != 1 {
		return errors.New(`needs exactly one of "under", "matches" and "equals"`)
	}
	if c.Under != "" && !filepath.IsAbs(c.folder()) {
		return errors.New("needs an absolute folder, or one that starts with ~/")
	}
	for _, expression := range []string{c.Matches, c.whole("")} {
		if _, err := regexp.Compile(expression); err != nil {
			return errors.New("has an invalid regular expression")
		}
	}
	return nil
}

func (c Condition) whole(flags string) string { return `^(?` + flags + `:` + c.Matches + `)$` }

func (c Condition) folder() string {
	if home, err := os.UserHomeDir(); err == nil && (c.Under == "~" || strings.HasPrefix(c.Under, "~/")) {
		return home + c.Under[1:]
	}
	return c.Under
}

func holdsAll(conditions map[string]Condition, args json.RawMessage) truth {
	all := yes
	for name, condition := range conditions {
		// Servers differ on which of two equal keys counts, and some ignore case, so every one is tested.
		var answers []truth
		exact := false
		for _, m := range rawjson.Members(gjson.ParseBytes(args)) {
			if strings.EqualFold(m.Key, name) {
				answers = append(answers, condition.test(gjson.Parse(m.Raw)))
				exact = exact || m.Key == name
			}
		}
		if !exact {
			answers = append(answers, no)
		}
		all = min(all, agreed(answers))
	}
	return all
}

func agreed(answers []truth) truth {
	if len(answers) == 0 || slices.Min(answers) != slices.Max(answers) {
		return maybe
	}
	return answers[0]
}

func (c Condition) test(value gjson.Result) truth {
	switch {
	case c.Equals != nil:
		return equal(gjson.ParseBytes(c.Equals), value)
	case value.IsArray():
		var answers []truth
		for _, item := range value.Array() {
			answers = append(answers, c.test(item))
		}
		return agreed(answers)
	case value.Type != gjson.String:
		return maybe
	case c.Matches != "":
		// Whether a dot should cross lines depends on the rule: a second line must not slip past a deny, nor in with an allow.
		matches := func(flags string) truth { return truthOf(regexp.MustCompile(c.whole(flags)).MatchString(value.Str)) }
		return agreed([]truth{matches(""), matches("s")})
	}
	// What a relative path is relative to, and whether ".." is taken before or after a link, is up to the server.
	if !filepath.IsAbs(value.Str) || slices.Contains(strings.Split(strings.ReplaceAll(value.Str, `\`, "/"), "/"), "..") {
		return maybe
	}
	folder, err1 := realPath(c.folder())
	target, err2 := realPath(value.Str)
	if err1 != nil || err2 != nil {
		return maybe
	}
	relative, err := filepath.Rel(folder, target)
	return truthOf(err == nil && filepath.IsLocal(relative))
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
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return filepath.EvalSymlinks(path)
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
