package executor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/seen"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// Files is what keeps a write from losing text that its author has not seen. The zero value checks nothing.
type Files struct {
	// Folders returns where a server may start a relative path, or nil if it is on another machine.
	Folders func(*tools.Server) []string
	// IsWorkspace reports whether a server is our own, of the working folder.
	IsWorkspace func(*tools.Server) bool
	// Messages returns what the model is shown.
	Messages func() []*loop.Message
	Secrets  *redact.Redactor
	// Unmask puts back the masked values that came from the server of that identity.
	Unmask func(server, text string) string
}

// ProtectFiles has every later write checked against files.
func (e *Executor) ProtectFiles(files Files) { e.files = files }

// A writeCheck judges the calls of one author.
type writeCheck struct {
	Files
	record    seen.Record
	hasRecord bool // the author is this chat's model; a flow writes as told
}

func (f Files) forModel() writeCheck {
	if f.Messages == nil {
		return writeCheck{}
	}
	return writeCheck{Files: f, record: seen.KnownTo(f.Messages()), hasRecord: true}
}

// protect returns tool with the check in front of it. That runs after the guard's question, at the moment of writing.
func (w writeCheck) protect(tool *tools.Tool) *tools.Tool {
	if tool.ReadOnly {
		return tool
	}
	protected := *tool
	protected.Run = func(ctx context.Context, call tools.Call) tools.Result {
		c := w.callOf(tool, call.Args)
		if loss := w.loss(c); loss != "" {
			return tools.Failf("%s", loss).WithOutcome(tools.NotSent)
		}
		_, before, existed := c.target()
		began := time.Now()
		result := tool.Run(ctx, call)
		result.Took = time.Since(began)
		if !result.Failed && w.hasRecord {
			result.Seen = w.written(c, existed && c.isEdit() && w.record.Whole(before, c.server()), before)
			result.Diff = string(w.change(c, before))
		}
		return result
	}
	return &protected
}

// loss says what the call would lose, or returns "".
func (w writeCheck) loss(c fileCall) string {
	if c.tool.ReadOnly || c.folders == nil {
		return ""
	}
	if w.holdsMark(c) {
		for _, file := range c.files() {
			if w.hidesValue(c, file) {
				return fmt.Sprintf("Nothing was changed: %s holds a value that was shown only as a mark, and the call "+
					"would write the mark in its place. Edit the other lines, and leave that one alone.", file.Path)
			}
		}
	}
	if !w.hasRecord || !c.replacesFile() {
		return ""
	}
	name, file, exists := c.target()
	if !exists || w.record.Whole(file, c.server()) {
		return ""
	}
	return "Nothing was changed: " + name + w.whyUnseen(file, c.server())
}

func (w writeCheck) whyUnseen(file seen.File, server string) string {
	reach := w.record.Reach(file, server)
	switch {
	case !file.IsText():
		return " is too large, or not text in that encoding, so you cannot have seen all of it. " +
			"Edit a part of it, or write to another path."
	case w.Secrets.Text(file.Text) != file.Text:
		return " holds a secret that you cannot see, so replacing the file would lose it. Edit a part of it."
	case w.record.Changed(file):
		return " has changed since you read it. Read it again, and keep what is new."
	case reach > 0:
		return fmt.Sprintf(" has text from line %d on that you have not seen. Read the rest, or edit a part of it.",
			file.LineAt(reach))
	}
	return " already has text that you have not seen. Read it first."
}

// holdsMark is the cheap half of the test for a mark written over its value.
func (w writeCheck) holdsMark(c fileCall) bool {
	args := c.args.String()
	return redact.HasMark(args) || slices.ContainsFunc(w.record, func(s tools.Sighting) bool {
		return w.staysMasked(c, s)
	})
}

func (w writeCheck) hidesValue(c fileCall, file seen.File) bool {
	if redact.HasMark(c.args.String()) && w.Secrets.Text(file.Text) != file.Text {
		return true
	}
	return slices.ContainsFunc(w.record, func(s tools.Sighting) bool {
		return s.Path == file.Path && w.staysMasked(c, s)
	})
}

// staysMasked reports whether the call has a mask of the server that gave s, which the call's server is not given back.
func (w writeCheck) staysMasked(c fileCall, s tools.Sighting) bool {
	if s.Server == "" || s.Server == c.server() {
		return false
	}
	args := w.Unmask(c.server(), c.args.String())
	return w.Unmask(s.Server, args) != args
}

// written returns the files that the model knows because it has just written them.
func (w writeCheck) written(c fileCall, editedKnown bool, before seen.File) (sightings []tools.Sighting) {
	given := strings.Join(stringsOf(gjson.Parse(c.args.String())), "\n")
	for _, file := range c.files() {
		s := seen.Sight(file, 0, given)
		if editedKnown && file.Path == before.Path {
			s = seen.All(file)
		}
		s.Written = true
		s.Server = w.maskedBy(file.Path)
		if s.Ends {
			sightings = append(sightings, s)
		}
	}
	return sightings
}

// maskedBy returns the server whose masks the model has seen in the file at path, or "".
func (w writeCheck) maskedBy(path string) string {
	for _, s := range slices.Backward(w.record) {
		if s.Path == path && s.Server != "" {
			return s.Server
		}
	}
	return ""
}

// withSightings adds to a result the parts of files that it shows.
func (f Files) withSightings(j job, result tools.Result) tools.Result {
	if f.Messages == nil || j.isStandIn || result.Failed {
		return result
	}
	c := f.callOf(j.tool, j.call.Args)
	if j.tool.Internal {
		result.Seen = f.sightHeld(c.args.Get("id").Str, result)
		return result
	}
	if c.replacesFile() || c.isEdit() {
		return result
	}
	for _, file := range c.files() {
		result.Seen = f.sight(result.Seen, file, c.server(), result)
	}
	return result
}

// sightHeld is for a page of a held result, which names no file itself.
func (f Files) sightHeld(id string, page tools.Result) (sightings []tools.Sighting) {
	if id == "" {
		return nil
	}
	for _, first := range seen.In(f.Messages()) {
		if first.HeldAs != id {
			continue
		}
		if file, exists := seen.Open(first.Path, ""); exists {
			sightings = f.sight(sightings, file, first.Source, page)
		}
	}
	return sightings
}

// sight appends what result, which came from server, shows of file.
func (f Files) sight(sightings []tools.Sighting, file seen.File, server string, result tools.Result) []tools.Sighting {
	shown := strings.Join(append(stringsOf(gjson.ParseBytes(result.Structured)), result.Text), "\n")
	if rawjson.IsJSON(result.Text) {
		shown += "\n" + strings.Join(stringsOf(gjson.Parse(result.Text)), "\n")
	}
	unmasked := f.Unmask(server, shown)
	s := seen.Sight(file, seen.In(f.Messages()).Reach(file, server), unmasked)
	if unmasked != shown {
		s.Server = server
	}
	if result.HeldAs != "" {
		s.HeldAs = result.HeldAs
		s.Source = server
	}
	if s.To == s.From && s.HeldAs == "" && s.Server == "" {
		return sightings
	}
	return append(sightings, s)
}

// Attached returns content, which was read from the file at path for a message, with its sighting.
func (e *Executor) Attached(path string, content tools.Result) tools.Result {
	dir, _ := os.Getwd()
	if file, exists := seen.Open(locate(dir, path), ""); exists && e.files.Messages != nil {
		content.Seen = e.files.sight(nil, file, "", content)
	}
	return content
}
