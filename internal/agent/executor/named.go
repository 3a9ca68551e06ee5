package executor

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/seen"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

// Where servers take the file that a call changes, its whole new text, and the text that an edit replaces.
var (
	pathArguments    = []string{"path", "file_path", "filePath", "filepath", "file", "filename", "fileName"}
	contentArguments = []string{"content", "contents", "text", "file_text", "new_content", "data", "body"}
	oldTextArguments = []string{"old", "oldText", "old_text", "old_string", "old_str", "edits"}
)

const (
	maxPathBytes = 1024 // keeps a file's whole text from being taken for a name
	maxNames     = 64   // of one call that are looked for on the disk
)

// A fileCall is a call, as far as it concerns files.
type fileCall struct {
	tool    *tools.Tool
	args    rawjson.Object
	folders []string // where its server may start a relative path; nil if that is on another machine
}

func (f Files) callOf(tool *tools.Tool, args json.RawMessage) fileCall {
	c := fileCall{tool: tool, args: rawjson.Members(gjson.ParseBytes(args))}
	if f.Folders != nil && tool.Server != nil {
		c.folders = f.Folders(tool.Server)
	}
	return c
}

func (c fileCall) server() string {
	if c.tool.Server == nil {
		return ""
	}
	return c.tool.Server.Identity()
}

// text returns the first of the arguments called keys that is a string.
func (c fileCall) text(keys []string) (_ string, found bool) {
	for _, key := range keys {
		if value := c.args.Get(key); value.Type == gjson.String {
			return value.Str, true
		}
	}
	return "", false
}

func (c fileCall) isEdit() bool {
	return !c.tool.ReadOnly && slices.ContainsFunc(oldTextArguments, func(key string) bool {
		return c.args.Get(key).Exists()
	})
}

// replacesFile reports whether the call gives a file a whole new text. A tool that requires other free text,
// such as a repository, keeps its files elsewhere.
func (c fileCall) replacesFile() bool {
	_, hasContent := c.text(contentArguments)
	appends := c.args.Get("append").Bool() || c.args.Get("mode").Str == "append"
	if c.tool.ReadOnly || !c.tool.Destructive || !hasContent || appends || c.isEdit() {
		return false
	}
	properties := rawjson.Members(gjson.GetBytes(c.tool.Schema, "properties"))
	return !slices.ContainsFunc(gjson.GetBytes(c.tool.Schema, "required").Array(), func(key gjson.Result) bool {
		isOurs := slices.Contains(pathArguments, key.Str) || slices.Contains(contentArguments, key.Str)
		property := properties.Get(key.Str)
		return !isOurs && property.Get("type").Str == "string" && !property.Get("enum").Exists()
	})
}

// target returns the existing file that the path argument names.
func (c fileCall) target() (name string, _ seen.File, exists bool) {
	name, _ = c.text(pathArguments)
	file, exists := c.open(name)
	return name, file, exists
}

// files returns the existing files that the call names: in any argument, or as a word of a command.
func (c fileCall) files() (files []seen.File) {
	if _, file, exists := c.target(); exists {
		return []seen.File{file}
	}
	if c.folders == nil {
		return nil
	}
	var names []string
	for _, text := range stringsOf(gjson.Parse(c.args.String())) {
		line, _, _ := strings.Cut(text, "\n")
		names = append(names, line)
		if words := strings.FieldsFunc(line, isShellPunctuation); len(words) > 1 {
			names = append(names, words...)
		}
	}
	for _, name := range names[:min(len(names), maxNames)] {
		file, exists := c.open(name)
		if exists && !slices.ContainsFunc(files, func(other seen.File) bool { return other.Path == file.Path }) {
			files = append(files, file)
		}
	}
	return files
}

func isShellPunctuation(r rune) bool { return strings.ContainsRune(" \t'\"<>|;&()", r) }

func (c fileCall) open(name string) (seen.File, bool) {
	name = strings.TrimPrefix(name, "file://")
	if name == "" || len(name) > maxPathBytes || isShare(name) {
		return seen.File{}, false
	}
	for _, folder := range c.folders {
		if file, exists := seen.Open(locate(folder, name), c.args.Get("encoding").Str); exists {
			return file, true
		}
	}
	return seen.File{}, false
}

func locate(folder, name string) string {
	name = store.ExpandHome(name)
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(folder, name)
}

// stringsOf returns every string in value.
func stringsOf(value gjson.Result) (all []string) {
	if value.Type == gjson.String {
		return []string{value.Str}
	}
	if value.Type == gjson.JSON {
		value.ForEach(func(_, inner gjson.Result) bool {
			all = append(all, stringsOf(inner)...)
			return true
		})
	}
	return all
}
