package locale

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// An entry is a line of English and a line of Chinese, and a blank line parts it from the next. \n is a line break.
//
//go:embed zh/*.txt
var files embed.FS

// Catalogue returns the Chinese for each English text. Its error names the entries that are malformed or repeated.
func Catalogue() (map[string]string, error) { return load(files) }

func load(folder fs.FS) (map[string]string, error) {
	catalogue := map[string]string{}
	names, err := fs.Glob(folder, "zh/*.txt")
	faults := []error{err}
	for _, name := range names {
		data, err := fs.ReadFile(folder, name)
		faults = append(faults, err)
		text := strings.TrimPrefix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\uFEFF")
		for entry := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
			lines := strings.Split(strings.Trim(entry, "\n"), "\n")
			english := strings.ReplaceAll(lines[0], `\n`, "\n")
			switch {
			case len(lines) != 2:
				faults = append(faults, fmt.Errorf("%s: the entry %q is not two lines", name, english))
			case catalogue[english] != "":
				faults = append(faults, fmt.Errorf("%s: the entry %q is repeated", name, english))
			default:
				catalogue[english] = strings.ReplaceAll(lines[1], `\n`, "\n")
			}
		}
	}
	return catalogue, errors.Join(faults...)
}
