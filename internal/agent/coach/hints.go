package coach

import (
	"slices"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

const (
	tryAnother = "That call failed, and would fail again. Use other arguments or another tool."
	zoneNames  = "A zone is named after its continent and its largest city: Washington is in America/New_York."
	zoneSchema = `{"type":"string","pattern":"^(Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[A-Za-z_/]+$"}`

	relativeSchema = `{"type":"string","pattern":"^[^/\"\\\\][^\"\\\\]*$"}`
)

// A hint says what a small model should do next. Such a model often ignores words, so it may cut the choices too.
type hint struct {
	text      string
	prefers   func(*tools.Tool) bool // nil leaves every tool a choice
	arguments rawjson.Object         // narrower schemas, by the argument's name
}

func (p *progress) hint() hint {
	switch {
	case len(p.similar) > 0:
		paths := `{"enum":` + string(rawjson.Encode(p.similar)) + "}"
		return hint{
			text:      "Look at one of those paths.",
			prefers:   func(tool *tools.Tool) bool { return p.readsSameServer(tool) && takes(tool, "path") },
			arguments: rawjson.Object{{Key: "path", Raw: paths}},
		}
	case p.justMissed:
		return hint{text: "That search was too narrow. Use a tool that shows everything.", prefers: p.readsSameServer}
	case p.justFailed && p.latest != nil:
		return p.hintAfterFailure()
	case p.justFailed:
		return hint{text: tryAnother}
	case p.unfinished:
		return hint{text: "The change is not made yet. Make it now, using what you have just seen."}
	}
	ifDone := "If that is now done or can be answered, call " + answerName(p.offered)
	return hint{text: ifDone + ". Otherwise do the part that is left."}
}

func (p *progress) hintAfterFailure() hint {
	cited := p.citedTool()
	writer := p.sibling(writesWholeFile)
	isEdit := writer != nil && editsFile(p.latest)
	isMissing := isMissingError().MatchString(p.failure)
	rejected, value := p.rejectedArgument()
	destination := p.destinationInFolder()
	switch {
	case cited != nil:
		return hint{text: "That call failed. Call " + cited.Name + " first.", prefers: only(cited)}
	case destination != "" && !p.keepsFailing(p.latest):
		text := "To move into a folder, the destination is " + quote(destination) + "."
		return hint{text: text, prefers: only(p.latest)}
	case p.madeUpAbsolutePath():
		return hint{
			text:      "A path does not begin with /. It is relative to the working folder.",
			arguments: rawjson.Object{{Key: "path", Raw: relativeSchema}},
		}
	case p.wroteBlindly():
		text := "That call failed and changed nothing. Look at what is there first."
		return hint{text: text, prefers: p.readsSameServer}
	case isEdit && isMissing && p.requestNamesPath():
		return hint{text: "That file does not exist yet. Create it with " + writer.Name + ".", prefers: only(writer)}
	case isEdit && p.keepsFailing(p.latest):
		text := "Use " + writer.Name + " to write the whole file: all its old lines, and the change."
		return hint{text: text, prefers: only(writer)}
	case p.keepsFailing(p.latest):
		return hint{text: p.latest.Name + " keeps failing. Do it with another tool."}
	case isFolderError().MatchString(p.failure):
		return hint{text: "That path is a folder. List it, and then read the files in it."}
	case isFileError().MatchString(p.failure):
		return hint{text: "That path is a file. Read it."}
	case isEdit && !isMissing:
		return hint{text: "Copy the old text exactly from the file, with its spaces. One line is enough."}
	case zoneArgument().MatchString(rejected):
		return hint{
			text:      "There is no zone " + quote(value) + ". " + zoneNames,
			prefers:   only(p.latest),
			arguments: rawjson.Object{{Key: rejected, Raw: zoneSchema}},
		}
	case rejected != "":
		argument := rejected + " " + quote(value)
		return hint{text: argument + " is not accepted. Use a different value that means the same."}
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
		return p.keepsFailing(tool) || p.wouldEditBlindly(tool) || tool == p.latest && (p.justRepeated || p.justMissed)
	})
	if fits := p.hint().prefers; fits != nil {
		return prefer(callable, fits)
	}
	switch {
	case len(p.calls) > 0 || p.steering != "":
	case p.isFirst && mentionsThePast().MatchString(p.question) && slices.ContainsFunc(callable, recalls):
		return prefer(callable, recalls)
	case mentionsEntry(p.question, folder):
		return prefer(callable, reachesFiles)
	}
	return callable
}

// wouldEditBlindly reports whether tool needs a file's old text, which the model could only make up.
func (p *progress) wouldEditBlindly(tool *tools.Tool) bool {
	if !p.isFirst || p.hasLooked[tool.Origin()] || !editsFile(tool) {
		return false
	}
	return slices.ContainsFunc(p.offered, func(other *tools.Tool) bool {
		return other.ReadOnly && other.Origin() == tool.Origin()
	})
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
	return isPlainRead(tool) && tool.Origin() == p.latest.Origin()
}
