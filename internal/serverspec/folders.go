package serverspec

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Folders returns where the server may start a relative path: the folders that its command names, and then the one
// that it runs in. It returns nil for a server that is reached by URL.
func (s Spec) Folders() (folders []string) {
	if len(s.Command) == 0 {
		return nil
	}
	dir, _ := filepath.Abs(s.Dir) // without a working folder, absolute paths still count
	for i, word := range s.Command[1:] {
		flag, value, hasValue := strings.Cut(word, "=")
		if !hasValue {
			flag = s.Command[i]
			value = word
		}
		if !filepath.IsAbs(value) {
			value = filepath.Join(dir, value)
		}
		info, err := os.Stat(value)
		if err != nil || !info.IsDir() {
			continue
		}
		if flag == "--root" && slices.Contains(s.Command, "serve-mcp") { // our own server knows no other
			return []string{value}
		}
		folders = append(folders, value)
	}
	return append(folders, dir)
}
