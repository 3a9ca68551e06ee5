package files

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentchat/internal/base/redact"
	"agentchat/internal/tools"
)

const maxRead = 1 << 20

type readArgs struct {
	Path     string `json:"path" jsonschema:"Relative to the root"`
	Line     int    `json:"line,omitempty" jsonschema:"The line to start at, from 1"`
	Lines    int    `json:"lines,omitempty" jsonschema:"How many lines to read"`
	Encoding string `json:"encoding,omitempty" jsonschema:"utf-8 (default), base64, or a name such as gbk"`
	Offset   int64  `json:"offset,omitempty" jsonschema:"The byte to start at"`
	Limit    int64  `json:"limit,omitempty" jsonschema:"The most bytes to read"`
}

type readResult struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	NextOffset int64  `json:"nextOffset,omitempty"`
	Content    string `json:"content"`
}

// readTool gives a whole file as plain text, since a model pays for JSON's escapes and miscopies
// them. A page comes with where the next one starts.
func (w *Workspace) readTool(ctx context.Context, args readArgs) tools.Result {
	if args.Line != 0 || args.Lines != 0 {
		text, err := w.readLines(ctx, args)
		if err != nil {
			return tools.Failf("%v", err)
		}
		return tools.Result{Text: text}
	}
	result, err := w.readFile(args)
	switch {
	case err != nil:
		return tools.Failf("%v", err)
	case args.Offset == 0 && args.Limit == 0:
		return tools.Result{Text: result.Content}
	}
	page := tools.Data(result)
	page.Plain = true
	page.Text = result.Content
	if result.NextOffset > 0 {
		page.Text += fmt.Sprintf("\n[%d of %d bytes; go on with offset %[1]d]", result.NextOffset, result.Size)
	}
	return page
}

func (w *Workspace) readFile(args readArgs) (readResult, error) {
	p, err := w.read(args.Path, args.Offset, args.Limit)
	if err != nil {
		return readResult{}, err
	}
	result := readResult{Path: p.name, Size: p.size}
	used := len(p.data)
	if strings.EqualFold(args.Encoding, "base64") {
		result.Content = base64.StdEncoding.EncodeToString(p.data)
	} else {
		result.Content, used, err = p.text(args.Encoding)
	}
	if err != nil {
		return readResult{}, err
	}
	if !p.last {
		result.NextOffset = p.end - int64(len(p.data)-used)
	}
	return result, nil
}

// A page is some bytes of a file.
type page struct {
	name string
	size int64 // of the file
	end  int64 // of the page in the file; data has another length if a key is hidden in it
	data []byte
	head []byte // the file's first bytes, unless data begins with them
	last bool
}

// read returns a page of the file at path. With no offset and no limit it is the whole file or an error.
func (w *Workspace) read(path string, offset, limit int64) (page, error) {
	name, err := w.locate(path)
	if err != nil {
		return page{}, err
	}
	file, info, err := w.open(name)
	if err != nil {
		return page{}, err
	}
	defer file.Close()
	p := page{name: name, size: info.Size()}
	switch {
	case info.IsDir():
		return p, fmt.Errorf("%q is a folder; use list_directory", name)
	case offset < 0 || limit < 0 || offset > p.size:
		return p, fmt.Errorf("%q has %d bytes; give an offset from 0 to that, and a limit above 0", name, p.size)
	case offset == 0 && limit == 0 && p.size > maxRead:
		return p, fmt.Errorf("%q has %d bytes, over the limit of 1 MiB; call read_file with a limit of up to %d, "+
			"then again with offset set to its nextOffset", name, p.size, maxRead)
	}
	if limit == 0 || limit > maxRead {
		limit = maxRead
	}
	limit = max(limit, utf8.UTFMax) // room for one character, so that paging advances
	p.last = offset+limit >= p.size
	p.end = min(offset+limit, p.size)
	p.data, err = w.excerpt(file, offset, p.end)
	if err == nil && offset > 0 {
		p.head, err = readAt(file, 0, utf8.UTFMax)
	}
	if err != nil {
		return p, explain(name, err)
	}
	return p, nil
}

// excerpt returns the bytes from start to end. Keys are hidden first, since the cut may split one.
func (w *Workspace) excerpt(file io.ReaderAt, start, end int64) ([]byte, error) {
	from := max(start-redact.Margin, 0)
	data, err := readAt(file, from, end+redact.Margin-from)
	if err != nil {
		return nil, err
	}
	inData := func(offset int64) int { return min(int(offset-from), len(data)) }
	return w.options.Keys.Excerpt(data, inData(start), inData(end)), nil
}

func readAt(file io.ReaderAt, offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// text decodes the whole characters of p, and says how many of its bytes they took.
func (p page) text(encoding string) (text string, used int, err error) {
	named, err := htmlindex.Get(cmp.Or(encoding, "utf-8"))
	if err != nil {
		return "", 0, fmt.Errorf(
			"unknown encoding %q; try utf-8, utf-16le, gbk, big5, shift_jis, latin1 or base64", encoding)
	}
	decoder := transform.Transformer(named.NewDecoder())
	if named == unicode.UTF8 {
		if p.head == nil && isText(p.data) && !bytes.HasPrefix(p.data, []byte("\ufeff")) {
			return string(p.data), len(p.data), nil // the usual file needs no second buffer
		}
		decoder = transform.Nop // checked below, where its decoder would paper over bad bytes
	}
	out, used, err := p.decode(unicode.BOMOverride(decoder))
	if err != nil {
		return "", 0, explain(p.name, err)
	}
	// UTF-8 passes through as it is, so a page of it may begin or end inside a character.
	if p.head != nil {
		out = out[partialRuneAtStart(out):]
	}
	if !p.last {
		partial := partialRuneAtEnd(out)
		out = out[:len(out)-partial]
		used -= partial
	}
	if !isText(out) {
		return "", 0, notText(p.name, encoding)
	}
	return string(out), used, nil
}

func (p page) decode(decoder transform.Transformer) (out []byte, used int, err error) {
	const growth = 3 // the most that one byte becomes
	out = make([]byte, growth*(len(p.data)+len(p.head)))
	if p.head != nil {
		_, _, _ = decoder.Transform(out, p.head, false) // shows it the byte order mark
	}
	n, used, err := decoder.Transform(out, p.data, p.last)
	if err != nil && !errors.Is(err, transform.ErrShortSrc) {
		return nil, 0, err
	}
	return out[:n], used, nil
}

// partialRuneAtStart returns how many bytes of text belong to a character that began before it.
func partialRuneAtStart(text []byte) int {
	n := 0
	for n < min(len(text), utf8.UTFMax-1) && !utf8.RuneStart(text[n]) {
		n++
	}
	return n
}

// partialRuneAtEnd returns how many bytes of text belong to a character that ends after it.
func partialRuneAtEnd(text []byte) int {
	for n := 1; n <= min(len(text), utf8.UTFMax-1); n++ {
		if !utf8.FullRune(text[len(text)-n:]) {
			return n
		}
	}
	return 0
}

func notText(name, encoding string) error {
	return fmt.Errorf("%q is not %s text; call read_file with its encoding, such as gbk or latin1, "+
		"or with base64 if it is binary", name, cmp.Or(encoding, "UTF-8"))
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// ReadText returns all of a text file.
func (w *Workspace) ReadText(path string) (string, error) {
	whole, err := w.readFile(readArgs{Path: path})
	return whole.Content, err
}
