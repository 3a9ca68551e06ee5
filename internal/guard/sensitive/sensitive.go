// Package sensitive is the one definition of secret files, and of files that run or grant something.
// The lists are in lists.go, and docs/guard.md gives them in words.
package sensitive

import (
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Paths judges absolute paths by their spelling alone, so it is cheap enough for each file of a search.
// A caller that follows links asks about both the link and its target. The zero value knows no folders.
type Paths struct {
	system string   // its rules for names apply
	places []string // the secret folders and files, as the system spells them
	secret []string // these and the next two are canonical, and hold each place both with and without links followed
	grants []string
	own    []string
}

// New returns the Paths of this user. own are agentchat's folders, and its config file if that is elsewhere.
func New(own ...string) Paths {
	home, _ := os.UserHomeDir() // without one, names still count
	return newPaths(runtime.GOOS, home, own)
}

func newPaths(system, home string, own []string) Paths {
	p := Paths{system: system}
	own = slices.DeleteFunc(slices.Clone(own), func(place string) bool { return place == "" })
	p.places = slices.Concat(below(home, secretInHome), own)
	p.secret = p.spellingsBelow(home, secretInHome)
	p.grants = p.spellingsBelow(home, grantingInHome)
	p.own = p.spellings(own)
	return p
}

// Places returns the secret files and folders that have a fixed place, agentchat's own among them.
func (p Paths) Places() []string { return p.places }

// InHomes returns the secret files and folders that have a fixed place in homes.
func InHomes(homes ...string) (places []string) {
	for _, home := range homes {
		places = append(places, below(home, secretInHome)...)
	}
	return places
}

func below(home string, names []string) (places []string) {
	if home == "" {
		return nil
	}
	for _, name := range names {
		places = append(places, filepath.Join(home, name))
	}
	return places
}

func (p Paths) spellings(places []string) (all []string) {
	for _, place := range places {
		all = append(all, p.canonical(place))
		if absolute, err := filepath.Abs(place); err == nil {
			all = append(all, p.canonical(absolute), p.canonical(Resolve(absolute)))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// spellingsBelow is spellings for many places in one folder. It runs at every start, so it resolves the folder once.
func (p Paths) spellingsBelow(home string, names []string) (all []string) {
	absolute, err := filepath.Abs(home)
	if home == "" || err != nil {
		return p.spellings(below(home, names))
	}
	resolved := Resolve(absolute)
	for _, name := range names {
		for _, place := range []string{
			filepath.Join(home, name), filepath.Join(absolute, name), resolveBelow(resolved, name),
		} {
			all = append(all, p.canonical(place))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// IsSecret reports whether the file or folder at abs is one that holds credentials, or agentchat's own data.
func (p Paths) IsSecret(abs string) bool {
	name := p.canonical(abs)
	return isSecretName(name) || isInAny(name, p.secret) || p.isOwnData(name)
}

// isOwnData leaves out the user's instructions and skills, which are there for the model to read.
func (p Paths) isOwnData(name string) bool {
	return slices.ContainsFunc(p.own, func(folder string) bool {
		return isIn(name, folder) && !isIn(name, folder+"/skills") && !strings.EqualFold(name, folder+"/agents.md")
	})
}

// Grants reports whether what is written at abs may later run by itself, steer an agent or give access.
func (p Paths) Grants(abs string) bool {
	name := p.canonical(abs)
	return hasRun(name, granting) || isInAny(name, p.grants) || isInAny(name, p.own)
}

func isSecretName(name string) bool {
	base := strings.ToLower(path.Base(name))
	isSample := func(part string) bool { return slices.Contains(sampleWords, part) }
	if hasRun(name, secretFolders) && !strings.HasSuffix(base, ".pub") || isProcessData(name) {
		return true
	}
	matches := func(pattern string) bool { return matchesName(pattern, base) }
	if !slices.ContainsFunc(secretNames, matches) {
		return false
	}
	parts := strings.FieldsFunc(base, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return !slices.ContainsFunc(parts, isSample)
}

// matchesName knows one wildcard, at either end.
func matchesName(pattern, base string) bool {
	if suffix, found := strings.CutPrefix(pattern, "*"); found {
		return strings.HasSuffix(base, suffix)
	}
	if prefix, found := strings.CutSuffix(pattern, "*"); found {
		return strings.HasPrefix(base, prefix)
	}
	return base == pattern
}

func isProcessData(name string) bool {
	return strings.HasPrefix(name, "/proc/") && slices.Contains([]string{"environ", "cmdline", "mem"}, path.Base(name))
}

// hasRun reports whether one of runs is a series of whole elements of name. Case never counts here, since a disk
// that ignores it can be mounted on any system.
func hasRun(name string, runs []string) bool {
	name = "/" + strings.ToLower(name) + "/"
	return slices.ContainsFunc(runs, func(run string) bool { return strings.Contains(name, run) })
}

func isInAny(name string, places []string) bool {
	return slices.ContainsFunc(places, func(place string) bool { return isIn(name, place) })
}

func isIn(name, place string) bool {
	rest, found := strings.CutPrefix(name, place)
	return found && (rest == "" || rest[0] == '/')
}

// canonical gives one spelling, with slashes, to the names that the system takes for one file.
func (p Paths) canonical(name string) string {
	switch p.system {
	case "windows":
		elements := strings.Split(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "//?/"), "/")
		for i, element := range elements {
			if i > 0 && element != ".." {
				element, _, _ = strings.Cut(element, ":") // a stream of the file
				elements[i] = strings.TrimRight(element, ". ")
			}
		}
		return fold(path.Clean(strings.Join(elements, "/")))
	case "darwin":
		return fold(path.Clean(name))
	}
	return path.Clean(filepath.ToSlash(name))
}

func fold(name string) string { return strings.ToLower(strings.ToUpper(norm.NFD.String(name))) }
