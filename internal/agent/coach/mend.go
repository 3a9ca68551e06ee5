package coach

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/seen"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A mender corrects the slips in a call whose meaning the disk makes plain. The guard judges the result.
type mender struct {
	folder   string
	messages []*loop.Message
}

// locate returns "" for what is outside the folder, where only the guard may allow a look.
func (m mender) locate(name string) string {
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(m.folder, name) // which leaves "" if it fails
	}
	if !filepath.IsLocal(name) || strings.HasPrefix(name, "~") {
		return ""
	}
	return filepath.Join(m.folder, name)
}

func (m mender) isMissing(name string) bool {
	_, err := os.Lstat(m.locate(name))
	return m.locate(name) != "" && errors.Is(err, fs.ErrNotExist)
}

// withDestination gives a file its name in the folder that it is moved or copied to, as mv does.
func (m mender) withDestination(args rawjson.Object) rawjson.Object {
	destination := args.Get("destination").Str
	source, err := os.Stat(m.locate(args.Get("source").Str))
	if err != nil || source.IsDir() {
		return args
	}
	there, err := os.Stat(m.locate(destination))
	if err == nil && there.IsDir() || strings.HasSuffix(destination, "/") {
		args.Set("destination", quote(path.Join(destination, source.Name())))
	}
	return args
}

// known returns the file of a call only if the model has seen it, or a mending would tell it what the file holds.
func (m mender) known(args rawjson.Object) (_ seen.File, isKnown bool) {
	file, exists := seen.Open(m.locate(args.Get(pathArgument).Str), "")
	return file, exists && seen.In(m.messages).Whole(file, "")
}

func (m mender) withEdit(args rawjson.Object) rawjson.Object {
	file, isKnown := m.known(args)
	if !isKnown {
		return args
	}
	if list := args.Get("edits").Array(); len(list) == 1 {
		args.Set("edits", "["+narrowed(rawjson.Members(list[0]), "oldText", "newText", file.Text).String()+"]")
	}
	return narrowed(args, "old", "new", file.Text)
}

// empties reports whether an edit would leave a file with no text. A small model takes that for deleting it.
func (m mender) empties(args rawjson.Object) bool {
	old := cmp.Or(args.Get("old").Str, args.Get("edits").Get("0.oldText").Str)
	changed := cmp.Or(args.Get("new").Str, args.Get("edits").Get("0.newText").Str)
	file, isKnown := m.known(args)
	return isKnown && old != "" && strings.TrimSpace(strings.Replace(file.Text, old, changed, 1)) == ""
}

// narrowed cuts an edit that does not match text down to the lines that it changes, if those match once.
// A small model miscopies the lines around them.
func narrowed(edit rawjson.Object, oldKey, newKey, text string) rawjson.Object {
	if edit.Get(newKey).Type != gjson.String || strings.Contains(text, edit.Get(oldKey).Str) {
		return edit
	}
	lines := func(key string) []string { return strings.SplitAfter(edit.Get(key).Str, "\n") }
	if !strings.Contains(edit.Get(oldKey).Str, "\n") { // its line breaks may be escaped twice
		lines = func(key string) []string {
			return strings.SplitAfter(strings.ReplaceAll(edit.Get(key).Str, `\n`, "\n"), "\n")
		}
	}
	old := lines(oldKey)
	changed := lines(newKey)
	for len(old) > 1 && len(changed) > 0 && old[len(old)-1] == changed[len(changed)-1] {
		old = old[:len(old)-1]
		changed = changed[:len(changed)-1]
	}
	for len(old) > 1 && len(changed) > 0 && old[0] == changed[0] {
		old = old[1:]
		changed = changed[1:]
	}
	if core := strings.Join(old, ""); strings.TrimSpace(core) != "" && strings.Count(text, core) == 1 {
		edit.Set(oldKey, quote(core))
		edit.Set(newKey, quote(strings.Join(changed, "")))
	}
	return edit
}

// withZones gives the right region to a city's time zone, in the arguments whose schema asks for an IANA name.
func withZones(tool *tools.Tool, args rawjson.Object) rawjson.Object {
	regions := strings.Fields("Asia Europe America Africa Australia Pacific Atlantic Indian")
	isZone := func(name string) bool {
		_, err := time.LoadLocation(name)
		return err == nil
	}
	for _, property := range rawjson.Members(gjson.GetBytes(tool.Schema, "properties")) {
		zone := args.Get(property.Key).Str
		if !strings.Contains(gjson.Get(property.Raw, "description").Str, "IANA") || isZone(zone) {
			continue
		}
		city := "/" + strings.ReplaceAll(path.Base(zone), " ", "_")
		if i := slices.IndexFunc(regions, func(region string) bool { return isZone(region + city) }); i >= 0 {
			args.Set(property.Key, quote(regions[i]+city))
		}
	}
	return args
}
