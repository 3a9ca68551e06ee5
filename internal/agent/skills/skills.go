// Package skills finds Agent Skills, lists them for a model, and reads their files.
package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

const (
	mainFile  = "SKILL.md"
	maxSkills = 1000 // entries in one place
	maxGroups = 4    // folders between a place and a skill
)

// A Skill is instructions for one kind of task, with the files that they mention.
type Skill struct {
	Name        string
	Description string // one line
	UserOnly    bool   // the model is not told of it, and cannot load it
	Source      Source
	// Via replaces Source in a server's skill: it is use_skill as that server's tool, for the guard to run.
	Via *tools.Tool

	dir       string // if it is on the disk
	shortName string // without its server, if it has one
}

// A Place is a folder of skills.
type Place struct {
	Dir   string
	Own   bool                    // the user's, whose skills no other place may replace
	Check func(path string) error // if set, it may refuse a skill's folder or its SKILL.md
}

// A Set is local skills in the order of their names, and then any of servers.
type Set []Skill

// Find reads the front matter of the skills in places. Of two with one name, the user's own wins, else the later.
// A skill that is broken is left out, and gives a problem.
func Find(places []Place) (set Set, problems []error) {
	byName := map[string]Skill{}
	isOwn := map[string]bool{}
	for _, place := range places {
		search := search{Place: place}
		search.walk(place.Dir)
		problems = append(problems, search.problems...)
		for _, skill := range search.found {
			if !isOwn[skill.Name] || place.Own {
				byName[skill.Name] = skill
				isOwn[skill.Name] = place.Own
			} else if err := checkSame(byName[skill.Name], skill); err != nil {
				problems = append(problems, fmt.Errorf("a skill is skipped: %w", err))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		set = append(set, byName[name])
	}
	return set, problems
}

// checkSame says that other loses to own, unless one is a link to the other.
func checkSame(own, other Skill) error {
	if store.SameFile(own.dir, other.dir) {
		return nil
	}
	err := fmt.Errorf("%s has the name of your own skill %s", other.dir, own.Name)
	return fault.WithHint(err, "to use both, give yours another name in "+filepath.Join(own.dir, mainFile))
}

// A search goes through a place, and the folders that group its skills.
type search struct {
	Place
	found    []Skill
	problems []error
	entries  int
	groups   []string // those it is in, to which a link may lead back
}

func (s *search) walk(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.problems = append(s.problems, fmt.Errorf("skills are skipped: %w", err))
	}
	s.groups = append(s.groups, dir)
	defer func() { s.groups = s.groups[:len(s.groups)-1] }()
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" {
			continue
		}
		s.entries++
		if s.entries == maxSkills+1 {
			s.problems = append(s.problems, fmt.Errorf("only the first %d entries of %s are read", maxSkills, s.Dir))
		}
		if s.entries > maxSkills {
			return
		}
		s.visit(filepath.Join(dir, entry.Name()))
	}
}

func (s *search) visit(dir string) {
	skill, err := s.open(dir)
	switch {
	case err == nil:
		s.add(skill)
	case errors.Is(err, syscall.ENOTDIR): // a link to a file
	case !errors.Is(err, fs.ErrNotExist):
		s.problems = append(s.problems, fmt.Errorf("a skill is skipped: %w", err))
	case slices.ContainsFunc(s.groups, func(group string) bool { return store.SameFile(group, dir) }):
	case len(s.groups) > maxGroups:
		s.problems = append(s.problems, fmt.Errorf("skills are skipped: %s is over %d groups deep", dir, maxGroups))
	default:
		s.walk(dir)
	}
}

func (s *search) add(skill Skill) {
	if other, isTaken := Set(s.found).Get(skill.Name); isTaken && !store.SameFile(other.dir, skill.dir) {
		s.problems = append(s.problems, fmt.Errorf("a skill is skipped: %s has the name of %s", other.dir, skill.dir))
	}
	s.found = append(s.found, skill)
}

func (p Place) open(dir string) (Skill, error) {
	path := filepath.Join(dir, mainFile)
	if p.Check != nil {
		if err := p.Check(dir); err != nil {
			return Skill{}, err
		}
		if err := p.Check(path); err != nil {
			return Skill{}, err
		}
	}
	return readFrontMatter(path)
}

// Get returns the skill called name. A server's is called server:name, or just name if no other is.
func (s Set) Get(name string) (Skill, bool) {
	i := slices.IndexFunc(s, func(skill Skill) bool { return skill.Name == name })
	if i < 0 {
		return s.byShortName(name)
	}
	return s[i], true
}

// Prompt lists the model's skills in about budget bytes, or whole if that is 0. Descriptions are shortened first.
func (s Set) Prompt(budget int) string {
	const heading = "\n\nSkills. When one fits the task, first load it with " + ToolName + ", then follow it:"
	return s.list(heading, "\n- ", "\nand %d more; the name \"?\" lists all", budget)
}

func (s Set) list(heading, bullet, more string, budget int) string {
	isKeptBack := func(skill Skill) bool { return skill.UserOnly || skill.Via != nil && skill.Via.Hidden }
	s = slices.DeleteFunc(slices.Clone(s), isKeptBack)
	if len(s) == 0 {
		return ""
	}
	framing := len(bullet + ": …")
	room := budget - len(heading)
	longest := s.longestDescription(room, framing)
	var out strings.Builder
	out.WriteString(heading)
	for i, skill := range s {
		line := bullet + skill.Name
		switch {
		case budget == 0 || len(skill.Description) <= longest:
			line += ": " + skill.Description
		case longest > 0:
			line += ": " + textutil.Clip(skill.Description, longest) + "…"
		}
		if budget > 0 && out.Len()+len(line) > budget {
			fmt.Fprintf(&out, more, len(s)-i)
			break
		}
		out.WriteString(line)
	}
	return out.String()
}

// longestDescription returns the length to which descriptions must be cut for the list to fit in room.
func (s Set) longestDescription(room, framing int) int {
	const useful = 20 // bytes
	var lengths []int
	for _, skill := range s {
		room -= len(skill.Name) + framing
		lengths = append(lengths, len(skill.Description))
	}
	slices.Sort(lengths)
	for i, length := range lengths {
		share := room / (len(lengths) - i)
		if length > share && share < useful {
			return 0
		}
		if length > share {
			return share
		}
		room -= length
	}
	return lengths[len(lengths)-1]
}
