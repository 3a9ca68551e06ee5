package files

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

const (
	maxNotebook   = 64 << 20 // most of a large one is pictures
	maxCellOutput = 2000     // bytes
)

var (
	colours = textutil.Pattern(`\x1b\[[0-9;]*m`)
	dataURI = textutil.Pattern(`;base64,[A-Za-z0-9+/=]{100,}`)
)

// IsNotebook reports whether name is that of a Jupyter notebook.
func IsNotebook(name string) bool { return strings.EqualFold(path.Ext(name), ".ipynb") }

// Cells returns a notebook's cells and their outputs as plain text. Pictures are only named.
func Cells(notebook string) (_ string, ok bool) {
	cells := gjson.Get(notebook, "cells")
	if !cells.IsArray() || !rawjson.IsJSON(strings.TrimPrefix(notebook, "\ufeff")) {
		return "", false
	}
	var out strings.Builder
	out.WriteString("[A notebook's cells. edit_file changes their text. " +
		"To add or remove one, read and edit the JSON, with encoding utf-8.]\n")
	for i, cell := range cells.Array() {
		source := strings.TrimSuffix(joined(cell.Get("source")), "\n")
		fmt.Fprintf(&out, "[cell %d: %s]\n%s\n", i+1, cell.Get("cell_type").Str, withoutBase64(source))
		for _, output := range cell.Get("outputs").Array() {
			fmt.Fprintf(&out, "[output]\n%s\n", outputText(output))
		}
	}
	return out.String(), true
}

func withoutBase64(text string) string { return dataURI().ReplaceAllString(text, ";base64,…") }

// joined reads a text that a notebook keeps whole or as a list of lines.
func joined(value gjson.Result) string {
	var text strings.Builder
	for _, line := range value.Array() {
		text.WriteString(line.Str)
	}
	return text.String()
}

func outputText(output gjson.Result) string {
	parts := []string{joined(output.Get("text"))}
	if name := output.Get("ename").Str; name != "" {
		parts = append(parts, name+": "+output.Get("evalue").Str)
	}
	for _, line := range output.Get("traceback").Array() {
		parts = append(parts, line.Str)
	}
	data := output.Get("data").Map()
	for _, kind := range slices.Sorted(maps.Keys(data)) {
		if kind == "text/plain" || kind == "text/markdown" {
			parts = append(parts, joined(data[kind]))
		} else {
			parts = append(parts, "["+kind+", not shown]")
		}
	}
	text := strings.Trim(withoutBase64(colours().ReplaceAllString(strings.Join(parts, "\n"), "")), "\n")
	if len(text) <= maxCellOutput {
		return text
	}
	// The cuts fall between words, so that no key is split before it is hidden.
	head := text[:strings.LastIndexAny(text[:maxCellOutput/2], " \n")+1]
	tail := text[len(text)-maxCellOutput/2:] + "\n"
	tail = strings.TrimSpace(tail[strings.IndexAny(tail, " \n"):])
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, len(text)-len(head)-len(tail), tail)
}

// applyToCells makes the edit in the sources of a notebook's cells, and leaves every other byte as it is.
// If none has the old text, it may be a part of the JSON.
func (e editArgs) applyToCells(notebook string) (edited string, count int, err error) {
	var out strings.Builder
	copied := 0
	for _, cell := range gjson.Get(notebook, "cells").Array() {
		source := cell.Get("source")
		text := joined(source)
		if !strings.Contains(withLF(text), withLF(e.Old)) {
			continue
		}
		text, replaced, err := e.apply(text)
		if err != nil {
			return "", 0, err
		}
		count += replaced
		out.WriteString(notebook[copied:source.Index])
		out.WriteString(sourceLike(source, text))
		copied = source.Index + len(source.Raw)
	}
	switch {
	case count > 1 && !e.All:
		return "", 0, ambiguous(count)
	case count > 0:
		return out.String() + notebook[copied:], count, nil
	case !strings.Contains(withLF(notebook), withLF(e.Old)):
		cells, _ := Cells(notebook)
		return "", 0, &missError{text: cells, old: e.Old}
	}
	edited, count, err = e.apply(notebook)
	if err == nil && !rawjson.IsJSON(edited) {
		return "", 0, errors.New("old is in no cell's text, and the edit would break the notebook's JSON")
	}
	return edited, count, err
}

// sourceLike returns text as JSON, laid out as old is.
func sourceLike(old gjson.Result, text string) string {
	if !old.IsArray() {
		return string(rawjson.Encode(text))
	}
	const space = " \t\r\n"
	inside := old.Raw[1 : len(old.Raw)-1]
	before := inside[:len(inside)-len(strings.TrimLeft(inside, space))]
	after := inside[len(strings.TrimRight(inside, space)):]
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, before+string(rawjson.Encode(line)))
	}
	return "[" + strings.Join(lines, ",") + after + "]"
}
