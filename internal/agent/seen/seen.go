// Package seen knows which files the model has read, how much of them, and in what state.
//
// Nothing is kept apart from the chat: each result carries its Sightings. So what an undo, a cut or a summary takes
// from the model is no longer seen, and a resumed chat knows what it knew.
package seen

import (
	"slices"
	"strings"
	"unicode"

	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A Record is the sightings that a chat holds, the oldest first.
type Record []tools.Sighting

// In returns the sightings in messages.
func In(messages []*loop.Message) (record Record) {
	for _, m := range messages {
		for _, content := range m.Contents() {
			record = append(record, content.Seen...)
		}
	}
	return record
}

// KnownTo returns what the model knew when it wrote its last reply, and what that reply has written since.
// It has not yet read the results of that reply's calls.
func KnownTo(messages []*loop.Message) Record {
	read := len(messages)
	for read > 0 && messages[read-1].Role == loop.Tool {
		read--
	}
	written := slices.DeleteFunc(In(messages[read:]), func(s tools.Sighting) bool { return !s.Written })
	return append(In(messages[:read]), written...)
}

// Reach returns how many bytes from the start of file's text are seen, for a call to the server of that identity.
func (r Record) Reach(file File, server string) (reach int) {
	for _, s := range r {
		counts := s.Path == file.Path && s.Digest == file.digest && (s.Server == "" || s.Server == server)
		if counts && s.From <= reach {
			reach = max(reach, s.To)
		}
	}
	return reach
}

// Whole reports whether all of file is seen, as it is now.
func (r Record) Whole(file File, server string) bool {
	return file.isBlank() || slices.ContainsFunc(r, func(s tools.Sighting) bool {
		return s.Path == file.Path && s.Digest == file.digest && s.Ends && s.To <= r.Reach(file, server)
	})
}

// Changed reports whether file has been seen, but only in another state.
func (r Record) Changed(file File) bool {
	known := false
	for _, s := range r {
		if s.Path == file.Path && s.Digest == file.digest {
			return false
		}
		known = known || s.Path == file.Path
	}
	return known
}

// Sight returns how far shown takes the model through file, from its start or else from reach.
// It goes by the text alone, so it holds for any tool of any server.
func Sight(file File, reach int, shown string) tools.Sighting {
	shown = beforeGap(shown)
	s := tools.Sighting{Path: file.Path, Digest: file.digest, To: advance(file.Text, 0, shown)}
	if reach > s.To {
		s.From = reach
		s.To = advance(file.Text, reach, shown)
	}
	s.Ends = s.To == len(file.Text) && !file.isOpaque
	return s
}

// Gap is what stands between the beginning and the end of the result that is held as id.
func Gap(id string) string { return "\n[… " + id + " ends with:]\n" }

var heldID = textutil.Pattern(`^\[held back as (\w+)`)

// beforeGap leaves out the end of a held result, whose lines could be taken for those that the model has not seen.
func beforeGap(shown string) string {
	if id := heldID().FindStringSubmatch(shown); id != nil {
		shown, _, _ = strings.Cut(shown, Gap(id[1]))
	}
	return shown
}

// None returns a sighting that names file, and shows nothing of it.
func None(file File) tools.Sighting { return tools.Sighting{Path: file.Path, Digest: file.digest} }

// All returns the sighting of all of file.
func All(file File) tools.Sighting {
	return tools.Sighting{Path: file.Path, Digest: file.digest, To: len(file.Text), Ends: !file.isOpaque}
}

// numbering is what tools put before a line, such as "12\t" or "a.go:12:".
var numbering = textutil.Pattern(`\d\s*[\s:|│→-]$`)

// advance returns the offset in text up to which shown has its lines, in order, from at.
func advance(text string, at int, shown string) int {
	at = skipSpace(text, at)
	line, rest := lineAt(text, at)
	for candidate := range strings.Lines(shown) {
		candidate = strings.TrimSpace(candidate)
		before, hasLine := strings.CutSuffix(candidate, line)
		switch {
		case at == len(text):
			return at
		case hasLine && (before == "" || numbering().MatchString(before)):
			at += len(rest)
		case candidate != "" && strings.HasPrefix(rest, candidate): // a page ends inside the line
			at += len(candidate)
		default:
			continue
		}
		at = skipSpace(text, at)
		line, rest = lineAt(text, at)
	}
	return at
}

// lineAt returns the line that holds offset, and its part from there.
func lineAt(text string, offset int) (line, rest string) {
	rest, _, _ = strings.Cut(text[offset:], "\n")
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	return strings.TrimSpace(text[start : offset+len(rest)]), strings.TrimSpace(rest)
}

func skipSpace(text string, offset int) int {
	return len(text) - len(strings.TrimLeftFunc(text[offset:], unicode.IsSpace))
}
