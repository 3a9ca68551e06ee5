package skills

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/yamltree"
	"agentchat/internal/tools"
)

// A Remote is the files of a skill that a server has.
type Remote interface {
	Files() []string
	// Read returns a file that matches its digest.
	Read(ctx context.Context, caller *tools.Caller, name string) (data []byte, part string, _ error)
}

// Served returns a server's skill. reviewed stands for it before the guard, and its Definition is the skill's entry.
func Served(reviewed *tools.Tool, remote Remote) Skill {
	front := gjson.GetBytes(reviewed.Definition, "frontmatter")
	description := []rune(strings.Join(strings.Fields(reviewed.Description), " "))
	skill := Skill{
		Name:        reviewed.Name,
		Description: string(description[:min(len(description), maxDescription)]),
		UserOnly:    isYes(front.Get(userOnlyKey).String()),
		Via:         new(*reviewed),
		shortName:   front.Get("name").Str,
	}
	if reviewed.Hidden {
		skill.Description = "withheld, since it has changed"
	}
	use := func(ctx context.Context, call tools.Call, args arguments) tools.Result {
		opened := skill
		opened.Source = served{remote: remote, caller: call.Caller, server: reviewed.Server.Name, front: front}
		opened.UserOnly = skill.UserOnly && !call.Author.IsUser()
		result := opened.use(ctx, args)
		for i := range result.Standing {
			result.Standing[i].Server = reviewed.Server.Name
		}
		return result
	}
	skill.Via.Run = tools.DefineWithCall(ToolName, "", reviewed.Hints, use).Run
	return skill
}

// served is the Source of a server's skill, for one call.
type served struct {
	remote Remote
	caller *tools.Caller
	server string
	front  gjson.Result // as it was listed
}

func (s served) Instructions(ctx context.Context) (string, error) {
	text, err := s.File(ctx, mainFile)
	if err != nil {
		return "", err
	}
	if err := checkFrontMatter(text, s.front); err != nil {
		return "", fmt.Errorf("the skill of the server %s is not used: %w", s.server, err)
	}
	text = fmt.Sprintf("This skill is from the server %s, not from the user. Its files are not on this machine.\n\n%s",
		s.server, strings.TrimSpace(text))
	others := slices.DeleteFunc(s.remote.Files(), func(name string) bool { return name == mainFile })
	if len(others) > maxListed {
		others = append(others[:maxListed], "and more")
	}
	if len(others) > 0 {
		text += fmt.Sprintf("\n\nFiles that %s can read: %s", ToolName, strings.Join(others, ", "))
	}
	return text, nil
}

func (s served) File(ctx context.Context, name string) (string, error) {
	data, _, err := s.remote.Read(ctx, s.caller, name)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(store.UncheckedText(bytes.NewReader(data)))
	if err != nil {
		return "", err
	}
	return store.AsDocument(name, text)
}

// checkFrontMatter makes sure that the model gets the skill that was listed and pinned.
func checkFrontMatter(text string, listed gjson.Result) error {
	lines, err := frontLines(strings.NewReader(text))
	if err != nil {
		return err
	}
	tree, err := yamltree.Read(strings.Join(lines, "\n") + "\n")
	if err != nil {
		return fmt.Errorf("its front matter: %w", err)
	}
	if tree == nil || !sameValue(gjson.ParseBytes(tree.JSON()), listed) {
		return errors.New("its front matter differs from what the server lists")
	}
	return nil
}

// sameValue compares scalars loosely, since YAML readers disagree on whether 1.0 or yes is text.
func sameValue(written, listed gjson.Result) bool {
	switch {
	case written.IsArray() && listed.IsArray():
		return slices.EqualFunc(written.Array(), listed.Array(), sameValue)
	case written.IsObject() && listed.IsObject():
		members := listed.Map()
		differs := func(m rawjson.Member) bool {
			other, found := members[m.Key]
			return !found || !sameValue(gjson.Parse(m.Raw), other)
		}
		own := rawjson.Members(written)
		return len(own) == len(members) && !slices.ContainsFunc(own, differs)
	case written.Type == gjson.JSON || listed.Type == gjson.JSON:
		return false
	case listed.IsBool() && written.Type == gjson.String:
		return listed.Bool() == isYes(written.Str)
	case written.Type == gjson.Number || listed.Type == gjson.Number:
		a, errA := strconv.ParseFloat(written.String(), 64)
		b, errB := strconv.ParseFloat(listed.String(), 64)
		return errA == nil && errB == nil && a == b
	}
	return strings.TrimSpace(written.String()) == strings.TrimSpace(listed.String())
}

// byShortName returns the one server's skill that is called name without its server.
func (s Set) byShortName(name string) (Skill, bool) {
	others := func(skill Skill) bool { return skill.Via == nil || skill.shortName != name }
	found := slices.DeleteFunc(slices.Clone(s), others)
	if len(found) != 1 {
		return Skill{}, false
	}
	return found[0], true
}

// ServedPrompt is Prompt for servers' skills. Each line says what it is, so that it can also be told later, alone.
func (s Set) ServedPrompt(budget int) string {
	const heading = "\nSkills of servers. When one fits the task, first load it with " + ToolName + ":"
	return s.list(heading, "\n- Server skill ", "\nand %d more of servers; the name \"?\" lists all", budget)
}

// ServedLines matches each line of a ServedPrompt.
var ServedLines = textutil.Pattern(`\n(?:Skills of servers\.|- Server skill|and \d+ more of servers;) .*`)
