package guard

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// An argumentKind is what an argument holds. MCP has no annotation for that, so it goes by the argument's name.
type argumentKind int

const (
	otherArgument argumentKind = iota
	shellArgument
	codeArgument
	pathArgument
	textArgument // it may mention a file, but no tool opens that
)

// The names are in lower case, without _ and -.
var (
	shellNames = []string{"command", "commands", "cmd", "commandline", "cmdline", "shellcommand", "bashcommand"}
	codeNames  = []string{
		"script", "code", "sourcecode", "pythoncode", "jscode", "javascript", "function", "expression", "program",
		"sql",
	}
	textNames = []string{
		"content", "contents", "text", "body", "message", "title", "description", "query", "pattern",
		"old", "new", "oldtext", "newtext", "oldstring", "newstring", "oldstr", "newstr",
	}
	pathEndings = []string{"path", "file", "filename", "dir", "directory", "folder", "uri", "cwd", "destination"}

	withoutSeparators = strings.NewReplacer("_", "", "-", "")
)

func kindOf(key string) argumentKind {
	name := withoutSeparators.Replace(strings.ToLower(key))
	endsIn := func(ending string) bool { return strings.HasSuffix(strings.TrimSuffix(name, "s"), ending) }
	switch {
	case slices.Contains(shellNames, name):
		return shellArgument
	case slices.Contains(codeNames, name):
		return codeArgument
	case slices.Contains(textNames, name):
		return textArgument
	case slices.ContainsFunc(pathEndings, endsIn):
		return pathArgument
	}
	return otherArgument
}

func (k argumentKind) runs() bool { return k == shellArgument || k == codeArgument }

// maxArgumentDepth is how far into lists and objects an argument is looked for.
const maxArgumentDepth = 64

// eachString visits the strings in value, each with the key that it stands under. A key is visited under "".
// It reports false if value is too deep to see them all.
func eachString(key string, value gjson.Result, depth int, visit func(key, text string)) (isWhole bool) {
	if value.Type == gjson.String {
		visit(key, value.Str)
	}
	if value.Type != gjson.JSON {
		return true
	}
	isWhole = depth < maxArgumentDepth
	value.ForEach(func(name, item gjson.Result) bool {
		if value.IsObject() {
			key = name.Str
			visit("", key)
		}
		isWhole = isWhole && eachString(key, item, depth+1, visit)
		return isWhole
	})
	return isWhole
}
