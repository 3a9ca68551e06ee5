package serverspec

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/store"
)

// Folders returns where the server may start a relative path: the folders that its command and its variables name,
// and then the one that it runs in. It returns nil for a server that is reached by URL.
func (s Spec) Folders() (folders []string) {
	if len(s.Command) == 0 {
		return nil
	}
	dir, _ := filepath.Abs(s.Dir) // without a working folder, absolute paths still count
	words := slices.Concat(s.Command, slices.Sorted(maps.Values(s.Env)))
	for i, word := range words[1:] {
		flag, value, hasValue := strings.Cut(word, "=")
		if !hasValue || !strings.HasPrefix(flag, "-") {
			flag = words[i]
			value = word
		}
		value = store.ExpandHome(value)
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

// IsOwnServer reports whether the command is serve-mcp of this very program.
func (s Spec) IsOwnServer() bool {
	if len(s.Command) < 2 || s.Command[1] != "serve-mcp" {
		return false
	}
	program := s.Command[0]
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program, _ = filepath.Abs(filepath.Join(s.Dir, program))
	}
	program, err := exec.LookPath(program)
	self, _ := os.Executable()
	_, hasOwnPath := s.Env["PATH"]
	return err == nil && !hasOwnPath && store.SameFile(program, self)
}
