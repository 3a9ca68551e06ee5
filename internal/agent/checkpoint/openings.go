package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// openings are the rights that the owner has given themselves for a moment, such as to write in a read-only folder.
type openings []opening

type opening struct {
	path string
	mode fs.FileMode // to go back to
}

func (o *openings) open(path string, rights fs.FileMode) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 || info.Mode()&rights == rights {
		return
	}
	mode := info.Mode() & modeBits
	if os.Chmod(path, mode|rights) == nil { // it fails for someone else's, and then so does the work
		*o = append(*o, opening{path, mode})
	}
}

// openParents lets every folder on the way to path be entered.
func (o *openings) openParents(path string) {
	if dir := filepath.Dir(path); dir != path {
		o.openParents(dir)
		o.open(dir, 0o100)
	}
}

// modeOf returns the mode that path had before it was opened.
func (o openings) modeOf(path string, now fs.FileMode) fs.FileMode {
	if i := slices.IndexFunc(o, func(one opening) bool { return one.path == path }); i >= 0 {
		return o[i].mode
	}
	return now
}

// forget leaves path with whatever mode it is given next.
func (o *openings) forget(path string) {
	*o = slices.DeleteFunc(*o, func(one opening) bool { return one.path == path })
}

// close sets the modes, the deepest first. A path's earliest mode is set last, and so stands.
func (o *openings) close() {
	slices.SortStableFunc(*o, func(a, b opening) int { return len(a.path) - len(b.path) })
	for _, one := range slices.Backward(*o) {
		_ = os.Chmod(one.path, one.mode) // it may be gone
	}
	*o = nil
}
