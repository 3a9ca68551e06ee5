package executor

import (
	"context"
	"path/filepath"
	"slices"

	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/timeout"
)

var words = textutil.Pattern(`[\pL\pN][\pL\pN.]*`)

// coaching is the help that a small model gets with the files of one folder.
type coaching struct {
	folder string // where relative paths start; "" for no help
}

// Coach turns on the help for a small model. Relative paths start in folder; "" turns it off.
func (e *Executor) Coach(folder string) { e.coaching.folder = folder }

// keepText returns j itself, or a failure in its place if it drops most of a file and the user does not confirm that.
// A small model takes a write for an append.
func (e *Executor) keepText(ctx context.Context, j job) job {
	c := e.files.callOf(j.tool, j.call.Args)
	if e.coaching.folder == "" || !c.replacesFile() {
		return j
	}
	name, file, exists := c.target()
	content, _ := c.text(contentArguments)
	if !exists || !dropsMost(content, file.Text) {
		return j
	}
	resume := timeout.Pause(ctx)
	defer resume()
	if e.caller.Ask.Confirm(ctx, locale.Sprintf("This would erase most of the text of %s.", name), "Replace it?") {
		return j
	}
	return j.holdBack("Nothing was changed. This tool does not append: it would erase the old text of " + name +
		". Copy all of it into content, with your change. To remove text, use a tool that edits.")
}

// dropsMost reports whether content lacks over half of the words of old.
func dropsMost(content, old string) bool {
	kept := map[string]bool{}
	for _, word := range words().FindAllString(content, -1) {
		kept[word] = true
	}
	all := words().FindAllString(old, -1)
	lost := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return kept[word] })
	return len(lost) > 1 && 2*len(lost) > len(all)
}

// locate returns the absolute path of name, or "" if it is outside the folder.
func (u *coaching) locate(name string) string {
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.folder, path)
	}
	inside, err := filepath.Rel(u.folder, path)
	if err != nil || !filepath.IsLocal(inside) { // even a look could reach the network, as on Windows
		return ""
	}
	return path
}
