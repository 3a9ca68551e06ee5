package agent

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentchat/internal/agent/checkpoint"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/diff"
	"agentchat/internal/base/locale"
)

// topmost leaves out what is in a folder that was made or removed as a whole, and what is never restored.
func topmost(changes []checkpoint.Change) (top []checkpoint.Change) {
	whole := map[string]bool{}
	for _, change := range changes {
		path := string(change.Path)
		isInWhole := whole[filepath.Dir(path)]
		whole[path] = change.Before.Kind != change.After.Kind
		if !isInWhole && !change.Is(checkpoint.Rebuilt) && !change.Is(checkpoint.Repository) {
			top = append(top, change)
		}
	}
	return top
}

func (d *Disk) describe(changes []checkpoint.Change) (names []string) {
	for _, change := range topmost(changes) {
		names = append(names, d.nameOf(change))
	}
	return names
}

func (d *Disk) nameOf(change checkpoint.Change) string {
	if change.Is(checkpoint.Folder) {
		return d.short(change.Path) + "/"
	}
	return d.short(change.Path)
}

// short returns path from the working folder, if it is in that, and on one line.
func (d *Disk) short(path checkpoint.Name) string {
	name := string(path)
	if below, err := filepath.Rel(d.folder, name); err == nil && filepath.IsLocal(below) {
		name = filepath.ToSlash(below)
	}
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}

// BriefList joins the first few names, and counts the rest.
func BriefList(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:maxNamed], ", ") + " " + locale.Sprintf("and %d more", len(names)-maxNamed)
}

// A FileDiff is how one path has changed.
type FileDiff struct {
	Name  string
	Lines []ask.Line
}

// Diff returns what the chat has changed on disk.
func (d *Disk) Diff(ctx context.Context) (all []FileDiff, _ error) {
	d.watchOn(ctx)
	turns, err := d.saved.Turns()
	if err != nil {
		return nil, err
	}
	sum, err := d.saved.Sum(turns)
	for _, change := range sum.Changes {
		if !change.Is(checkpoint.Rebuilt) && !change.Is(checkpoint.Repository) {
			all = append(all, FileDiff{d.nameOf(change), d.patch(change)})
		}
	}
	return all, err
}

func (d *Disk) patch(change checkpoint.Change) (lines []ask.Line) {
	before := change.Before
	after := change.After
	remark := func(text string) { lines = append(lines, ask.Line{Kind: ask.Remark, Text: text}) }
	switch {
	case before.Kind == checkpoint.Absent:
		remark(locale.T("new"))
	case after.Kind == checkpoint.Absent:
		remark(locale.T("removed"))
	case before.Kind == after.Kind && before.Mode != after.Mode:
		remark(locale.Sprintf("mode %o → %o", before.Mode.Perm(), after.Mode.Perm()))
	}
	if after.Kind == checkpoint.Link {
		remark("→ " + d.short(after.Target))
	}
	if before.ID == after.ID || before.Size+after.Size == 0 {
		return lines
	}
	old, hasOld := d.text(before)
	now, hasNow := d.text(after)
	if !hasOld || !hasNow {
		remark(locale.T("not shown: it is not text, or too large"))
		return lines
	}
	return append(lines, diff.Files(old, now).Lines()...)
}

func (d *Disk) text(state checkpoint.State) (_ string, isText bool) {
	if state.Kind != checkpoint.File {
		return "", true
	}
	content, found := d.saved.Content(state, maxDiffed)
	return string(content), found && utf8.Valid(content) && !slices.Contains(content, 0)
}
