package files

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// A form is how a file stores its text. Reading hides it, so a write must put it back.
type form struct {
	mark     string // the byte order mark
	encoding encoding.Encoding
}

var markedForms = []form{
	{"\ufeff", unicode.UTF8},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// formOf goes by the byte order mark of data, or else by the encoding that the caller named. It guesses none.
func formOf(data []byte, named string) (form, error) {
	for _, marked := range markedForms {
		if bytes.HasPrefix(data, []byte(marked.mark)) {
			return marked, nil
		}
	}
	found, err := htmlindex.Get(cmp.Or(named, "utf-8"))
	if err != nil {
		return form{}, fmt.Errorf("unknown encoding %q; try utf-8, utf-16le, gbk, big5, shift_jis or latin1", named)
	}
	return form{encoding: found}, nil
}

// decode returns the text of data, unless encoding it again would not give the same bytes.
func (f form) decode(data []byte) (text string, ok bool) {
	decoded, err := f.encoding.NewDecoder().Bytes(data[len(f.mark):])
	if err != nil || !isText(decoded) {
		return "", false
	}
	again, err := f.encode(string(decoded))
	return string(decoded), err == nil && bytes.Equal(again, data)
}

func (f form) encode(text string) ([]byte, error) {
	if f.mark != "" {
		text = strings.TrimPrefix(text, "\ufeff")
	}
	encoded, err := f.encoding.NewEncoder().String(text)
	if err != nil {
		return nil, fmt.Errorf("its encoding cannot hold the new text (%w); leave those characters out", err)
	}
	return []byte(f.mark + encoded), nil
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// withEndingsOf gives the lines of text the endings that they have in old, and new lines the one that most have.
// A text with a CRLF of its own stays as it is.
func withEndingsOf(old, text string) string {
	crlf := strings.Count(old, "\r\n")
	if crlf == 0 || strings.Contains(text, "\r\n") {
		return text
	}
	usual := "\n"
	if 2*crlf >= strings.Count(old, "\n") {
		usual = "\r\n"
	}
	endings := map[string]string{}
	for line := range strings.Lines(old) {
		bare := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		endings[bare] = line[len(bare):]
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		bare, isEnded := strings.CutSuffix(line, "\n")
		out.WriteString(bare)
		if isEnded {
			out.WriteString(cmp.Or(endings[bare], usual))
		}
	}
	return out.String()
}
