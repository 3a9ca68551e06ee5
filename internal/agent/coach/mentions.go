package coach

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// maxEntries is how many of the working folder's names are looked for in a request.
const maxEntries = 1000

var (
	pathArgument = textutil.Pattern(`(?i)path|file|folder|dir|^source$`)
	memoryName   = textutil.Pattern(`(?i)memor|recall`)

	mentionsThePast = textutil.Pattern(`(?i)\b(?:(?:told|asked|gave) you|did I (?:tell|say|ask|mention)|` +
		`I mentioned|do you (?:remember|recall))\b|(?:告诉|说|讲|记|提)过|还记得`)
)

// mentionsEntry reports whether text has, as a word, the name of a file or folder in folder.
func mentionsEntry(text, folder string) bool {
	dir, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxEntries) // what could be read is enough for a hint
	return slices.ContainsFunc(names, func(name string) bool { return hasWord(text, name) })
}

func hasWord(text, word string) bool {
	if !strings.Contains(text, word) {
		return false
	}
	isWord, _ := regexp.MatchString(`(?:^|\W)`+regexp.QuoteMeta(word)+`(?:\W|$)`, text)
	return isWord
}

// reachesFiles reports whether tool takes a path, or is one of ours, which may find a tool that does.
func reachesFiles(tool *tools.Tool) bool {
	return tool.Internal || slices.ContainsFunc(schema.Properties(tool.Schema), pathArgument().MatchString)
}

// recalls reports whether tool reads what was kept from other chats.
func recalls(tool *tools.Tool) bool {
	isMemory := tool.Server != nil && memoryName().MatchString(tool.Server.Name+" "+tool.OwnName)
	return isMemory && isPlainRead(tool)
}

// isPlainRead leaves out resources, which take a small model two steps and an address.
func isPlainRead(tool *tools.Tool) bool {
	return tool.ReadOnly && !strings.Contains(tool.OwnName, "resource")
}
