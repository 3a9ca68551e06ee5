package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentchat/internal/base/redact"
)

// maxLinesPage is the most that a read by line gives, unless its first line alone is longer.
const maxLinesPage = 64 << 10

// readLines returns some lines as plain text. Unless they are the whole file, a last line says which they are.
func (w *Workspace) readLines(ctx context.Context, args readArgs) (string, error) {
	if args.Line < 0 || args.Lines < 0 || args.Offset != 0 || args.Limit != 0 {
		return "", errors.New("give line and lines from 1 up, or else offset and limit, which count bytes")
	}
	name, err := w.locate(args.Path)
	if err != nil {
		return "", err
	}
	if args.Encoding == "" && IsNotebook(name) {
		data, _ := w.readUpTo(name, maxNotebook) // what is no notebook is read, or refused, as any file
		if cells, ok := Cells(string(data)); ok {
			return w.linesOf(ctx, strings.NewReader(cells), name, args)
		}
	}
	file, info, err := w.open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.IsDir() {
		return "", fmt.Errorf("%q is a folder; use list_directory", name)
	}
	named, err := htmlindex.Get(cmp.Or(args.Encoding, "utf-8"))
	if err != nil {
		return "", fmt.Errorf("lines cannot be read as %q; try utf-8, utf-16le, gbk, big5, shift_jis or latin1",
			args.Encoding)
	}
	decoder := transform.Transformer(named.NewDecoder())
	if named == unicode.UTF8 {
		decoder = transform.Nop // its decoder would paper over bad bytes
	}
	return w.linesOf(ctx, transform.NewReader(file, unicode.BOMOverride(decoder)), name, args)
}

func (w *Workspace) linesOf(ctx context.Context, source io.Reader, name string, args readArgs) (string, error) {
	first := max(args.Line, 1)
	reader := bufio.NewReaderSize(source, maxLinesPage)
	skipped, err := skipLines(ctx, reader, first-1)
	if err != nil {
		return "", explain(name, err)
	}
	rest, err := io.ReadAll(io.LimitReader(reader, maxRead+redact.Margin))
	if err != nil {
		return "", explain(name, err)
	}
	if len(rest) == 0 && first > 1 {
		return "", fmt.Errorf("%q ends at line %d; give a line up to that", name, skipped)
	}
	end, count := pageEnd(rest, args.Lines)
	isCut := end > maxRead
	if isCut {
		end = maxRead - partialRuneAtEnd(rest[:maxRead])
	}
	if !isText(rest[:end]) {
		return "", notText(name, args.Encoding)
	}
	text := string(w.options.Keys.Excerpt(rest, 0, end))
	last := first + count - 1
	var note string
	switch {
	case isCut:
		note = fmt.Sprintf("line %d is cut at 1 MiB; read it by offset and limit, or go on with line %d", last, last+1)
	case end < len(rest) && len(rest) <= maxRead:
		total := last + bytes.Count(bytes.TrimSuffix(rest[end:], []byte("\n")), []byte("\n")) + 1
		note = fmt.Sprintf("lines %d-%d of %d; go on with line %d", first, last, total, last+1)
	case end < len(rest):
		note = fmt.Sprintf("lines %d-%d of over 1 MiB; go on with line %d", first, last, last+1)
	case first > 1:
		note = fmt.Sprintf("lines %d-%d of %[2]d", first, last)
	default:
		return text, nil
	}
	return strings.TrimSuffix(text, "\n") + "\n[" + note + "]", nil
}

// skipLines passes over up to count lines, and says how many there were.
func skipLines(ctx context.Context, reader *bufio.Reader, count int) (skipped int, _ error) {
	for skipped < count && ctx.Err() == nil {
		part, err := reader.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF):
			return skipped + min(len(part), 1), nil
		case err != nil:
			return skipped, err
		default:
			skipped++
		}
	}
	return skipped, ctx.Err()
}

// pageEnd returns where a page of up to wanted lines ends, and how many it has. 0 wants all that fit.
func pageEnd(text []byte, wanted int) (end, count int) {
	for line := range bytes.Lines(text) {
		if count > 0 && (count == wanted || end+len(line) > maxLinesPage) {
			break
		}
		end += len(line)
		count++
	}
	return end, count
}
