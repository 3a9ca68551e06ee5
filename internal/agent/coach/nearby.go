package coach

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

const (
	maxVisited = 2000 // entries of the working folder
	maxNearby  = 5
	maxWanted  = 1024 // bytes
)

var nameWords = textutil.Pattern(`[\pL\pN]{3,}|\p{Han}{2}`)

// Amend implements executor.Hook. It adds the files that a read or a search may have meant, since a small model
// guesses at paths.
func (c Coach) Amend(tool *tools.Tool, args json.RawMessage, paths []string, result tools.Result) tools.Result {
	if !tool.ReadOnly || result.Refused {
		return result
	}
	var wanted string
	for _, name := range paths {
		switch {
		case result.Failed && !exists(c.locate(name)):
			wanted = name
		case foundNothing(tool, result) && c.locate(name) != "":
			wanted = gjson.GetBytes(args, "pattern").Str
		}
	}
	result.SimilarPaths = similarPaths(c.Folder, wanted)
	if result.SimilarPaths != nil {
		listed := string(rawjson.Encode(result.SimilarPaths))
		result.Advice = strings.TrimSpace(result.Advice + "\nThese paths exist: " + listed)
	}
	return result
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// similarPaths returns the paths in folder whose names share a word with that of wanted. It skips hidden ones.
func similarPaths(folder, wanted string) (found []string) {
	name := path.Base(filepath.ToSlash(strings.ToLower(textutil.Clip(wanted, maxWanted))))
	sought := nameWords().FindAllString(strings.TrimSuffix(name, path.Ext(name)), -1)
	if sought == nil {
		return nil
	}
	visited := 0
	// What could be read is enough for a hint.
	_ = fs.WalkDir(os.DirFS(folder), ".", func(at string, entry fs.DirEntry, err error) error {
		visited++
		if err != nil || at == "." {
			return nil //nolint:nilerr // the other folders may be readable
		}
		isHidden := strings.HasPrefix(entry.Name(), ".")
		isSimilar := slices.ContainsFunc(sought, func(word string) bool {
			return strings.Contains(strings.ToLower(entry.Name()), word)
		})
		switch {
		case visited > maxVisited || len(found) == maxNearby:
			return fs.SkipAll
		case isHidden && entry.IsDir():
			return fs.SkipDir
		case isSimilar && !isHidden:
			found = append(found, at)
		}
		return nil
	})
	return found
}
