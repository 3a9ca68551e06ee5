package coach

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

var (
	isFolderError  = textutil.Pattern(`(?i)EISDIR|is a (?:directory|folder)`)
	isFileError    = textutil.Pattern(`(?i)ENOTDIR|not a (?:directory|folder)`)
	isMissingError = textutil.Pattern(`(?i)ENOENT|no such file|does not exist`)
	isOutsideError = textutil.Pattern(`(?i)outside`)
	isTakenError   = textutil.Pattern(`(?i)EEXIST|already exists`)

	zoneArgument = textutil.Pattern(`(?i)time.?zone`)
	toolName     = textutil.Pattern(`\w+[_-][\w-]+`) // a plain word could be in an error by chance
)

const maxCitedNames = 20

// sibling returns the first other tool of the latest call's server that fits, or nil.
func (p *progress) sibling(fits func(*tools.Tool) bool) *tools.Tool {
	for _, tool := range p.offered {
		if tool != p.latest && tool.Origin() == p.latest.Origin() && fits(tool) {
			return tool
		}
	}
	return nil
}

// citedTool returns the first tool that the latest error points to, or nil.
// A server's text must not leave a destructive tool as the only choice.
func (p *progress) citedTool() *tools.Tool {
	for _, name := range toolName().FindAllString(p.failure, maxCitedNames) {
		cited := p.sibling(func(tool *tools.Tool) bool { return tool.OwnName == name && !tool.Destructive })
		if cited != nil {
			return cited
		}
	}
	return nil
}

func writesWholeFile(tool *tools.Tool) bool {
	return !tool.ReadOnly && takes(tool, "content") && reachesFiles(tool)
}

func editsFile(tool *tools.Tool) bool {
	return strings.Contains(strings.ToLower(tool.OwnName), "edit") && reachesFiles(tool)
}

func takes(tool *tools.Tool, argument string) bool {
	return slices.Contains(schema.Properties(tool.Schema), argument)
}

// rejectedArgument returns the argument of the latest call whose value the error quotes, if it is not a path.
func (p *progress) rejectedArgument() (name, value string) {
	const shortest, longest = 3, 60 // bytes
	for key, given := range gjson.ParseBytes(p.latestArgs).ForEach {
		isShort := len(given.Str) >= shortest && len(given.Str) <= longest
		if isShort && !pathArgument().MatchString(key.Str) && hasWord(p.failure, given.Str) {
			return key.Str, given.Str
		}
	}
	return "", ""
}

// destinationInFolder returns the path that a move meant, if it failed because it named only the folder.
func (p *progress) destinationInFolder() string {
	source := p.latestPath("source")
	folder := p.latestPath("destination")
	if path.Ext(source) == "" || folder == "" || path.Ext(folder) != "" || !isTakenError().MatchString(p.failure) {
		return ""
	}
	return path.Join(folder, path.Base(source))
}

// madeUpAbsolutePath reports whether the latest call left the server's folders by a path that the user never wrote.
func (p *progress) madeUpAbsolutePath() bool {
	name := p.latestPath("path")
	isGiven := strings.Contains(p.question+" "+p.steering, path.Clean(name))
	return path.IsAbs(name) && !isGiven && isOutsideError().MatchString(p.failure)
}

// requestNamesPath reports whether the user named the file of the latest call.
func (p *progress) requestNamesPath() bool {
	name := p.latestPath("path")
	return name != "" && strings.Contains(p.question+" "+p.steering, path.Base(name))
}

func (p *progress) latestPath(argument string) string {
	return filepath.ToSlash(gjson.GetBytes(p.latestArgs, argument).Str)
}
