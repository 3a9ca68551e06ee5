package skills

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/yamltree"
)

const (
	maxFrontMatter = 32 << 10 // bytes
	maxName        = 64       // characters
	maxDescription = 1024     // characters
)

const userOnlyKey = "disable-model-invocation"

// readFrontMatter reads no more of the SKILL.md at path than it must.
func readFrontMatter(path string) (Skill, error) {
	if err := store.CheckRegular(path); err != nil {
		return Skill{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Skill{}, err
	}
	defer file.Close()
	lines, err := frontLines(store.UncheckedText(file))
	if err != nil {
		return Skill{}, fmt.Errorf("%s: %w", path, err)
	}
	if err := store.CheckText(path, []byte(strings.Join(lines, "\n"))); err != nil {
		return Skill{}, err
	}
	skill, err := parse(lines, filepath.Dir(path))
	if err != nil {
		return Skill{}, fmt.Errorf("%s: %w", path, err)
	}
	return skill, nil
}

// frontLines returns the file's lines up to the closing ---. The opening one is blanked, to keep their numbers.
func frontLines(r io.Reader) (lines []string, _ error) {
	scanner := bufio.NewScanner(io.LimitReader(r, maxFrontMatter))
	opened := false
	for scanner.Scan() {
		line := strings.TrimRight(scanner.Text(), " \t")
		switch {
		case line == "---" && opened:
			return lines, nil
		case line == "---":
			opened = true
			line = ""
		case line != "" && !opened:
			return nil, errors.New("it does not begin with front matter: ---, name, description and --- again")
		}
		lines = append(lines, line)
	}
	err := fmt.Errorf("it has no front matter that --- closes within %d KiB", maxFrontMatter>>10)
	return nil, cmp.Or(scanner.Err(), err)
}

func parse(lines []string, dir string) (Skill, error) {
	name := plainValue(lines, "name")
	description := plainValue(lines, "description")
	userOnly := plainValue(lines, userOnlyKey)
	hasKey := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, userOnlyKey) })
	if name == "" || description == "" || hasKey && userOnly == "" {
		tree, err := yamltree.Read(strings.Join(lines, "\n") + "\n")
		if err != nil {
			return Skill{}, err
		}
		name = textOf(tree.Get("name"))
		description = textOf(tree.Get("description"))
		userOnly = textOf(tree.Get(userOnlyKey))
	}
	description = strings.Join(strings.Fields(description), " ")
	switch {
	case name == "":
		return Skill{}, errors.New("its front matter has no name")
	case description == "":
		return Skill{}, errors.New("its front matter has no description")
	case utf8.RuneCountInString(name) > maxName || strings.ContainsFunc(name, unfitForName):
		return Skill{}, fmt.Errorf("the name %q is not up to %d letters, digits and hyphens",
			textutil.Brief(name, maxName), maxName)
	}
	if utf8.RuneCountInString(description) > maxDescription {
		description = string([]rune(description)[:maxDescription])
	}
	return Skill{Name: name, Description: description, UserOnly: isYes(userOnly), Source: folder(dir), dir: dir}, nil
}

func isYes(text string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(text))
}

func unfitForName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
}

func textOf(node *rawjson.Node) string {
	if node == nil || node.IsContainer() || node.IsNull() {
		return ""
	}
	return node.Text
}

// plainValue returns key's value if that is bare text on one line, else "". Most are, which spares start-up the
// YAML parser. It also takes the unquoted ": " that many published descriptions have, and that YAML refuses.
func plainValue(lines []string, key string) string {
	for i, line := range lines {
		value, found := strings.CutPrefix(line, key+": ")
		if !found {
			continue
		}
		first, _ := utf8.DecodeRuneInString(value)
		goesOn := i+1 < len(lines) && (lines[i+1] == "" || lines[i+1][0] == ' ')
		if !unicode.IsLetter(first) || goesOn || strings.Contains(value, " #") || value == "null" {
			return ""
		}
		return value
	}
	return ""
}
