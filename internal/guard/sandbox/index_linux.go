package sandbox

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git's format
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// indexCopy is the command's own copy of git's index, in which the hidden files are marked as unchanged.
// Otherwise git diff would call a tracked one modified, and print the secret that it had.
const indexCopy = scratchInside + "/git-index"

func (c command) index() string { return filepath.Join(c.Dir, ".git", "index") }

// copyIndex writes that copy to path, if the index lists a hidden file.
func (c command) copyIndex(path string) error {
	var hidden []string
	for _, file := range c.Hidden {
		if isWithin(c.Dir, file) {
			hidden = append(hidden, file)
		}
	}
	info, err := os.Lstat(c.index())
	if hidden == nil || err != nil || !info.Mode().IsRegular() || !slices.Contains(c.ReadOnly, c.Dir+"/.git") {
		return nil //nolint:nilerr // there is no index to cover
	}
	index, _ := os.ReadFile(c.index()) // git could not read it either
	isHidden := func(name string) bool {
		file := c.Dir + "/" + name
		return slices.ContainsFunc(hidden, func(place string) bool { return isWithin(place, file) })
	}
	if !assumeUnchanged(index, isHidden) {
		return nil
	}
	// Git compares the files' times with that of the index.
	return errors.Join(os.WriteFile(path, index, 0o444), os.Chtimes(path, time.Time{}, info.ModTime()))
}

// assumeUnchanged sets that flag on the entries that match, and reports whether there was one.
// It knows versions 2 and 3 with SHA-1, as gitformat-index(5) gives them.
func assumeUnchanged(index []byte, matches func(name string) bool) (found bool) {
	const (
		headerSize  = 12
		flagsAt     = 60
		assumeValid = 0x80
		extended    = 0x40
	)
	end := len(index) - sha1.Size
	if end < headerSize || index[7] > 3 || sha1.Sum(index[:end]) != [sha1.Size]byte(index[end:]) {
		return false
	}
	at := headerSize
	for range binary.BigEndian.Uint32(index[8:]) {
		nameAt := flagsAt + 2
		if at+nameAt+2 > end {
			return false
		}
		if index[at+flagsAt]&extended != 0 {
			nameAt += 2
		}
		name, _, _ := bytes.Cut(index[at+nameAt:end], []byte{0})
		if matches(string(name)) {
			index[at+flagsAt] |= assumeValid
			found = true
		}
		at += (nameAt + len(name) + 8) &^ 7
	}
	sum := sha1.Sum(index[:end])
	copy(index[end:], sum[:])
	return found
}
