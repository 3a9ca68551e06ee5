package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/schema"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

var (
	isFolderError  = textutil.Pattern(`(?i)EISDIR|is a (?:directory|folder)`)
	isFileError    = textutil.Pattern(`(?i)ENOTDIR|not a (?:directory|folder)`)
	isMissingError = textutil.Pattern(`(?i)ENOENT|no such file|does not exist`)

	toolName = textutil.Pattern(`\w+[_-][\w-]+`) // a plain word could be in an error by chance
)

const maxCitedNames = 20

// A hint says what a small model should do next. Such a model often ignores words, so it may cut the choices too.
type hint struct {
	text    string
	prefers func(*tools.Tool) bool // nil leaves every tool a choice
}

func (p *progress) hint() hint {
	switch {
	case p.justMissed:
		return hint{"That search was too narrow. Use a tool that shows everything.", p.readsSameServer}
	case p.justFailed && p.latest != nil:
		return p.hintAfterFailure()
	case p.justFailed:
		return hint{text: tryAnother}
	case p.unfinished:
		return hint{text: "The change is not made yet. Make it now, using what you have just seen."}
	}
	answer := answerName(p.offered)
	return hint{text: "If that is now done or can be answered, call " + answer + ". Otherwise do the part that is left."}
}

const tryAnother = "That call failed, and would fail again. Use other arguments or another tool."

func (p *progress) hintAfterFailure() hint {
	named := p.citedTool()
	writer := p.sibling(writesWholeFile)
	isEdit := writer != nil && editsFile(p.latest)
	rejected := p.rejectedArgument()
	switch {
	case named != nil:
		return hint{"That call failed. Call " + named.Name + " first.", only(named)}
	case p.wroteBlindly():
		return hint{"That call failed and changed nothing. Look at what is there first.", p.readsSameServer}
	case isEdit && isMissingError().MatchString(p.failure):
		return hint{"That file does not exist yet. Create it with " + writer.Name + ".", only(writer)}
	case isEdit && p.keepsFailing(p.latest):
		return hint{"Use " + writer.Name + " to write the whole file: all its old lines, and the change.", only(writer)}
	case p.keepsFailing(p.latest):
		return hint{text: p.latest.Name + " keeps failing. Do it with another tool."}
	case isFolderError().MatchString(p.failure):
		return hint{text: "That path is a folder. List it, and then read the files in it."}
	case isFileError().MatchString(p.failure):
		return hint{text: "That path is a file. Read it."}
	case rejected != "":
		return hint{text: rejected + " is not accepted. Call again with a different value that means the same."}
	}
	return hint{text: tryAnother}
}

// reminder follows each result, since a small model soon loses sight of what it was asked, and of what failed.
func (p *progress) reminder() string {
	const longest = 300 // characters
	request := "My request was: " + textutil.Brief(p.question, longest)
	if p.steering != "" {
		request += "\nThen I added: " + textutil.Brief(p.steering, longest)
	}
	return request + "\n" + p.hint().text
}

// narrow keeps a model from going round in circles, by what it may call next. The prompt, and so its cache, stays.
func (p *progress) narrow(callable []*tools.Tool, folder string) []*tools.Tool {
	if p.repeats >= maxRepeats {
		return nil
	}
	callable = slices.DeleteFunc(callable, func(tool *tools.Tool) bool {
		return p.keepsFailing(tool) || tool == p.latest && (p.justRepeated || p.justMissed)
	})
	if fits := p.hint().prefers; fits != nil {
		return prefer(callable, fits)
	}
	if len(p.calls) == 0 && p.steering == "" && mentionsEntry(p.question, folder) {
		return prefer(callable, reachesFiles)
	}
	return callable
}

// prefer returns the tools that fit, or all of them if none does but our own.
func prefer(callable []*tools.Tool, fits func(*tools.Tool) bool) []*tools.Tool {
	fitting := slices.DeleteFunc(slices.Clone(callable), func(tool *tools.Tool) bool { return !fits(tool) })
	if !slices.ContainsFunc(fitting, func(tool *tools.Tool) bool { return !tool.Internal }) {
		return callable
	}
	return fitting
}

func only(chosen *tools.Tool) func(*tools.Tool) bool {
	return func(tool *tools.Tool) bool { return tool == chosen }
}

func (p *progress) readsSameServer(tool *tools.Tool) bool {
	return tool.ReadOnly && tool.Origin() == p.latest.Origin()
}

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
	return !tool.ReadOnly && slices.Contains(schema.Properties(tool.Schema), "content") && reachesFiles(tool)
}

func editsFile(tool *tools.Tool) bool {
	return strings.Contains(strings.ToLower(tool.OwnName), "edit") && reachesFiles(tool)
}

// rejectedArgument returns the argument of the latest call whose value the error quotes, as name "value", or "".
func (p *progress) rejectedArgument() string {
	const shortest, longest = 3, 60 // bytes
	var found string
	gjson.ParseBytes(p.latestArgs).ForEach(func(name, value gjson.Result) bool {
		isShort := len(value.Str) >= shortest && len(value.Str) <= longest
		if isShort && !pathArgument().MatchString(name.Str) && hasWord(p.failure, value.Str) {
			found = fmt.Sprintf("%s %s", name.Str, value.Raw)
		}
		return found == ""
	})
	return found
}
