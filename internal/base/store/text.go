package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentchat/internal/base/fault"
)

const maxTextFile = 16 << 20

// ErrNotUTF8 says that text is in another encoding. Which one is never guessed.
var ErrNotUTF8 = errors.New("text that is not UTF-8")

// UncheckedText reads r as UTF-8, or as UTF-16 if a byte order mark says so. Other bytes pass through, for CheckText.
func UncheckedText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// CheckText refuses text that is not UTF-8 with ErrNotUTF8, naming its source and the line.
func CheckText(source string, text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	number := 1
	for line := range bytes.Lines(text) {
		if !utf8.Valid(line) {
			break
		}
		number++
	}
	err := fmt.Errorf("%s: line %d has %w (its encoding may be GBK or Windows-1252)", source, number, ErrNotUTF8)
	return fault.Usage(err, "save it as UTF-8")
}

// ReadText returns a text file that a person saved, as UTF-8. One in another encoding is refused with ErrNotUTF8.
func ReadText(path string) ([]byte, error) {
	text, err := ReadUnchecked(path)
	if err == nil {
		err = CheckText(path, text)
	}
	if err != nil {
		return nil, err
	}
	return text, nil
}

// ReadUnchecked is ReadText without CheckText, for a file of which only a part may matter.
func ReadUnchecked(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(UncheckedText(file), maxTextFile+1))
	if err == nil && len(text) > maxTextFile {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxTextFile>>20)
	}
	return text, err
}
