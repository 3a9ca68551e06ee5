package coach

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A batch follows a job on all files of one extension. A small model moves one, and thinks that it has moved them all.
type batch struct {
	untouched []string // of the files that a look has shown
	hasBegun  bool
	note      string // on the latest call
}

var fileNames = textutil.Pattern(`[\w-]+\.\w+`)

func (b *batch) see(listing string) {
	b.untouched = nil
	for _, name := range gjson.Parse(listing).Array() {
		b.untouched = append(b.untouched, name.Str)
	}
}

// fileOf returns the file that call moves, copies or deletes, if it is one of the untouched.
func (b *batch) fileOf(tool *tools.Tool, call loop.Call) (file string, found bool) {
	args := gjson.ParseBytes(call.Args)
	file = args.Get("source").Str
	if tool.Destructive && len(args.Map()) == 1 {
		file = args.Get(pathArgument).Str
	}
	return path.Clean(file), slices.Contains(b.untouched, path.Clean(file))
}

// add takes in a write that has worked.
func (b *batch) add(tool *tools.Tool, call loop.Call, request string) {
	const most = 10
	file, found := b.fileOf(tool, call)
	b.untouched = slices.DeleteFunc(b.untouched, func(other string) bool { return other == file })
	if !found || !namesKind(request, file) { // or one wrong deletion would lead to more
		return
	}
	b.hasBegun = true
	isMove := gjson.GetBytes(call.Args, "destination").Exists()
	alike := slices.DeleteFunc(slices.Clone(b.untouched), func(other string) bool {
		return path.Ext(other) != path.Ext(file) || isMove && path.Dir(other) != path.Dir(file)
	})
	switch {
	case len(alike) == 0:
		b.note = "That was the last " + path.Ext(file) + " file.\n"
	case len(alike) <= most:
		b.note = "You have not touched: " + strings.Join(alike, ", ") + ".\n"
	}
}

// overruns reports whether call goes on from a batch to delete a file that request does not name in any way.
func (b *batch) overruns(tool *tools.Tool, call loop.Call, request string) bool {
	file, found := b.fileOf(tool, call)
	return b.hasBegun && found && tool.Destructive && !namesKind(request, file) && !names(request, file)
}

// namesKind reports whether request has the extension of file, other than in a file's name.
func namesKind(request, file string) bool {
	kind := strings.ToLower(strings.TrimPrefix(path.Ext(file), "."))
	request = fileNames().ReplaceAllString(strings.ToLower(request), " ")
	return kind != "" && (hasWord(request, kind) || hasWord(request, kind+"s"))
}
