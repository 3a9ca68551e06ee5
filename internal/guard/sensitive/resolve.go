package sensitive

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many links to nothing Resolve follows. Linux gives up at the same number.
const maxLinks = 40

// Resolve returns the file that opening or creating abs would reach. It follows links, also one whose target does
// not exist yet, and takes ".." after a link as the kernel does.
func Resolve(abs string) string {
	links := maxLinks
	// No link lies below what does not exist. That spares a long text with slashes a look-up for each of them.
	if end := firstMissing(abs); end < len(abs) && !strings.Contains(abs[end:], "..") {
		missing := resolve(abs[:end], &links)
		if _, err := os.Lstat(missing); err != nil {
			return filepath.Join(missing, abs[end:])
		}
		links = maxLinks
	}
	return resolve(abs, &links)
}

// firstMissing returns where the first element of a deep path that does not exist ends, or else the path's length.
func firstMissing(abs string) int {
	const deep = 16
	if strings.Count(abs, "/") < deep {
		return len(abs)
	}
	for end := len(filepath.VolumeName(abs)) + 1; end < len(abs); end++ {
		if !os.IsPathSeparator(abs[end]) {
			continue
		}
		if _, err := os.Lstat(abs[:end]); err != nil {
			return end
		}
	}
	return len(abs)
}

// resolveBelow is Resolve for a clean name, with slashes, in a folder that is resolved already.
func resolveBelow(folder, name string) string {
	whole := filepath.Join(folder, name)
	for element := range strings.SplitSeq(name, "/") {
		folder = filepath.Join(folder, element)
		info, err := os.Lstat(folder)
		if err != nil {
			break
		}
		if info.Mode()&(os.ModeSymlink|os.ModeIrregular) != 0 { // a junction on Windows is irregular
			return Resolve(whole)
		}
	}
	return whole
}

func resolve(name string, links *int) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	parent, base := filepath.Split(name)
	if base == "" && len(parent) <= len(filepath.VolumeName(parent))+1 || parent == "" {
		return filepath.Clean(name)
	}
	if base == "" {
		return resolve(parent[:len(parent)-1], links)
	}
	parent = resolve(parent, links)
	name = filepath.Join(parent, base)
	target, err := os.Readlink(name)
	if err != nil || *links == 0 {
		return name
	}
	*links--
	if !filepath.IsAbs(target) {
		target = parent + string(filepath.Separator) + target
	}
	return resolve(target, links)
}
