package coach

import (
	"context"
	"path/filepath"
	"slices"

	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/timeout"
)

var words = textutil.Pattern(`[\pL\pN][\pL\pN.]*`)

// CheckReplace implements executor.Hook. It stops a write that drops most of a file, unless the user confirms that.
// A small model takes a write for an append.
func (c Coach) CheckReplace(ctx context.Context, name, old, content string) (objection string) {
	if !dropsMost(content, old) {
		return ""
	}
	resume := timeout.Pause(ctx)
	defer resume()
	if c.Ask.Confirm(ctx, locale.Sprintf("This would erase most of the text of %s.", name), "Replace it?") {
		return ""
	}
	return "Nothing was changed. This tool does not append: it would erase the old text of " + name +
		". Copy all of it into content, with your change. To remove text, use a tool that edits."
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
func (c Coach) locate(name string) string {
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Folder, path)
	}
	inside, err := filepath.Rel(c.Folder, path)
	if err != nil || !filepath.IsLocal(inside) { // even a look could reach the network, as on Windows
		return ""
	}
	return path
}
