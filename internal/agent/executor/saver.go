package executor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

// A Saver saves what a model's write may change, so that it can be taken back.
type Saver interface {
	// Save returns the write's tool with the saving around it, and its Safeguard if it can have one.
	Save(Write) (*tools.Tool, tools.Safeguard)
	// Done is called once the write has run, or has been refused.
	Done()
}

// A Write is a model's call of a tool that is not read-only.
type Write struct {
	Tool        *tools.Tool
	Args        json.RawMessage
	IsWorkspace bool
	IsLocal     bool // its server runs on this machine
	// Files returns the files that such arguments name, with links followed. They need not exist.
	Files func(json.RawMessage) []string
}

// SaveWith has the model's later writes go through saver.
func (e *Executor) SaveWith(saver Saver) { e.saver = saver }

func (e *Executor) saved(j job) job {
	if e.saver == nil || j.tool.ReadOnly || j.tool.Server == nil {
		return j
	}
	tool := j.tool
	j.tool, j.call.Safeguard = e.saver.Save(Write{
		Tool:        tool,
		Args:        j.call.Args,
		IsWorkspace: e.files.workspaceName(tool) != "",
		IsLocal:     e.files.callOf(tool, nil).folders != nil,
		Files:       func(args json.RawMessage) []string { return e.files.callOf(tool, args).mayChange() },
	})
	return j
}

// placeWords are in the names of arguments that say where something is to be made.
var placeWords = []string{"path", "file", "dir", "folder", "dest", "target"}

// mayChange returns the files that the call names and, if an argument is for a path, the one that it may make.
func (c fileCall) mayChange() (paths []string) {
	for _, member := range c.args {
		isPlace := slices.ContainsFunc(placeWords, func(word string) bool {
			return strings.Contains(strings.ToLower(member.Key), word)
		})
		names := stringsOf(gjson.Parse(member.Raw))
		if !isPlace && len(names) == 1 && len(names[0]) <= maxPathBytes {
			names = append(names, strings.FieldsFunc(names[0], isShellPunctuation)...)
		}
		names = slices.DeleteFunc(names, isShare)
		for _, path := range c.locateAll(names, maxSavedNames) {
			// A tool may replace a link or write through it.
			beside := filepath.Join(sensitive.Resolve(filepath.Dir(path)), filepath.Base(path))
			for _, file := range []string{beside, sensitive.Resolve(path)} {
				info, err := os.Lstat(file)
				if err == nil && !info.IsDir() || os.IsNotExist(err) && isPlace {
					paths = append(paths, file)
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// maxSavedNames is how many names of one argument are saved.
const maxSavedNames = 1000

// isShare reports whether name is one of which, on Windows, even a look would reach the network.
func isShare(name string) bool { return strings.HasPrefix(filepath.ToSlash(name), "//") }
