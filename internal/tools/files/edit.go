package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"agentchat/internal/base/rawjson"
)

// maxWhole is the largest file that is edited or searched.
const maxWhole = 16 << 20

type editArgs struct {
	Path     string `json:"path" jsonschema:"Relative to the root"`
	Old      string `json:"old" jsonschema:"The exact text to replace, with enough around it to occur only once"`
	New      string `json:"new" jsonschema:"The text to put in its place"`
	All      bool   `json:"all,omitempty" jsonschema:"Replace every occurrence"`
	Cells    bool   `json:"cells,omitempty" jsonschema:"In a notebook, edit the cells' text and not the JSON"`
	Encoding string `json:"encoding,omitempty" jsonschema:"For a file that is not UTF-8, such as gbk"`
}

type editResult struct {
	Path     string `json:"path"`
	Replaced int    `json:"replaced"`
}

func (w *Workspace) editFile(_ context.Context, args editArgs) (editResult, error) {
	name, err := w.locate(args.Path)
	if err != nil {
		return editResult{}, err
	}
	data, err := w.readWhole(name)
	if err != nil {
		return editResult{}, err
	}
	old, err := w.replaceable(name)
	if err != nil {
		return editResult{}, err
	}
	edited, count, err := args.applyTo(data)
	if miss, ok := errors.AsType[*missError](err); ok && !w.isSecret(w.resolve(name)) {
		err = fmt.Errorf("%w%s", err, miss.advice(w.options.Keys))
	}
	if err != nil {
		return editResult{}, fmt.Errorf("%q is unchanged: %w", name, err)
	}
	if err := w.replace(w.follow(name), edited, old); err != nil {
		return editResult{}, explain(name, err)
	}
	return editResult{Path: name, Replaced: count}, nil
}

// applyTo makes the edit in a file's bytes, and keeps their form.
func (e editArgs) applyTo(data []byte) (edited []byte, count int, err error) {
	f, err := formOf(data, e.Encoding)
	if err != nil {
		return nil, 0, err
	}
	text, isDecoded := f.decode(data)
	if !isDecoded {
		return nil, 0, errNotUTF8
	}
	apply := e.apply
	if e.Cells && rawjson.IsJSON(text) {
		apply = e.applyToCells
	}
	text, count, err = apply(text)
	if err != nil {
		return nil, 0, err
	}
	edited, err = f.encode(text)
	return edited, count, err
}

// readWhole returns the bytes of a file as they are.
func (w *Workspace) readWhole(name string) ([]byte, error) { return w.readUpTo(name, maxWhole) }

func (w *Workspace) readUpTo(name string, limit int64) ([]byte, error) {
	file, info, err := w.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.IsDir() {
		return nil, fmt.Errorf("%q is a folder; use list_directory", name)
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("%q is over the limit of %d MiB", name, limit>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, explain(name, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%q is growing; try again when nothing writes to it", name)
	}
	return data, nil
}

// apply makes the edit in text. A line break in Old matches either kind, and New gets the kind used where it goes.
func (e editArgs) apply(text string) (edited string, count int, err error) {
	old := withLF(e.Old)
	if old == "" {
		return "", 0, errors.New("old is empty; give the text to replace, or use write_file for a whole file")
	}
	pattern, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(old), "\n", `\r?\n`))
	if err != nil {
		return "", 0, errors.New("old is too long; use write_file for a whole file")
	}
	plain := withLF(text)
	count = strings.Count(plain, old)
	overlaps := strings.Index(plain, old) != strings.LastIndex(plain, old)
	switch {
	case count == 0:
		return "", 0, &missError{text: text, old: old}
	case overlaps && !e.All:
		return "", 0, ambiguous(max(count, 2))
	case len(text)+count*(len(e.New)-len(old)) > maxWhole:
		return "", 0, fmt.Errorf("the result would be over the limit of %d MiB", maxWhole>>20)
	}
	var out strings.Builder
	copied := 0
	plainNew := withLF(e.New)
	crlfNew := strings.ReplaceAll(plainNew, "\n", "\r\n")
	lineEnd := -1
	isCRLF := false
	for _, match := range pattern.FindAllStringIndex(text, -1) {
		out.WriteString(text[copied:match[0]])
		if match[0] > lineEnd { // once for each line, however many matches it has
			lineEnd, isCRLF = endOfLine(text, match[0])
		}
		if isCRLF {
			out.WriteString(crlfNew)
		} else {
			out.WriteString(plainNew)
		}
		copied = match[1]
	}
	return out.String() + text[copied:], count, nil
}

func ambiguous(count int) error {
	return fmt.Errorf("old occurs %d times; add the lines around it, or set all", count)
}

// endOfLine finds the end of the line that holds offset. A last line that has none goes by the one before.
func endOfLine(text string, offset int) (end int, isCRLF bool) {
	if next := strings.IndexByte(text[offset:], '\n'); next >= 0 {
		end = offset + next
		return end, strings.HasSuffix(text[:end], "\r")
	}
	return len(text), strings.HasSuffix(text[:strings.LastIndexByte(text, '\n')+1], "\r\n")
}
