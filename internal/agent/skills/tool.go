package skills

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// ToolName is what the model calls to load a skill.
const ToolName = "use_skill"

const maxInstructions = 256 << 10 // bytes

// A Source is where a skill's text comes from.
type Source interface {
	// Instructions returns the SKILL.md, and says what other files there are.
	Instructions(ctx context.Context) (string, error)
	// File returns one of those.
	File(ctx context.Context, name string) (string, error)
}

// Load returns the skill's instructions, with arguments in place of $ARGUMENTS.
func (s Skill) Load(ctx context.Context, arguments string) (tools.Result, error) {
	text, err := s.Source.Instructions(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	if len(text) > maxInstructions {
		const tooLong = "the skill %s is over %d KiB; move parts of its SKILL.md into other files"
		return tools.Result{}, fmt.Errorf(tooLong, s.Name, maxInstructions>>10)
	}
	return tools.Result{Standing: []tools.Standing{{Name: s.Name, Text: fill(text, arguments)}}}, nil
}

var placeholder = textutil.Pattern(`\$ARGUMENTS(?:\[\d+\]|\b)`)

func fill(text, arguments string) string {
	words, err := textutil.SplitWords(arguments)
	if err != nil { // prose, with an apostrophe
		words = strings.Fields(arguments)
	}
	return placeholder().ReplaceAllStringFunc(text, func(match string) string {
		_, index, isIndexed := strings.Cut(strings.TrimSuffix(match, "]"), "[")
		if !isIndexed {
			return strings.TrimSpace(arguments)
		}
		if i, err := strconv.Atoi(index); err == nil && i < len(words) {
			return words[i]
		}
		return ""
	})
}

type arguments struct {
	Name      string `json:"name" jsonschema:"The skill's name"`
	File      string `json:"file,omitempty" jsonschema:"A file that the skill mentions, relative to its folder"`
	Arguments string `json:"arguments,omitempty" jsonschema:"What to use it on"`
}

// Tool returns use_skill. A call for a server's skill is routed to its Via.
func (s Set) Tool() *tools.Tool {
	const description = "Load a skill's instructions, or one of its files."
	use := func(ctx context.Context, args arguments) tools.Result {
		skill, found := s.Get(args.Name)
		if !found || skill.Via != nil {
			return tools.Failf("there is no skill %q.%s", args.Name, s.withoutServersWords().Prompt(0))
		}
		return skill.use(ctx, args)
	}
	tool := tools.Define(ToolName, description, tools.Hints{ReadOnly: true}, use)
	tool.Route = func(args json.RawMessage) *tools.Tool {
		skill, _ := s.Get(gjson.GetBytes(args, "name").Str)
		return skill.Via
	}
	return tool
}

// withoutServersWords is for a list that does not pass the masks.
func (s Set) withoutServersWords() (plain Set) {
	for _, skill := range s {
		if skill.Via != nil {
			skill.Description = "from the server " + skill.Via.Server.Name
		}
		plain = append(plain, skill)
	}
	return plain
}

// use serves a call. Of a skill for the user only, it reads just the other files, which the instructions name.
func (s Skill) use(ctx context.Context, args arguments) tools.Result {
	wantsFile := args.File != "" && !strings.EqualFold(filepath.Clean(args.File), mainFile)
	if s.UserOnly && !wantsFile {
		return tools.Failf("only the user can load the skill %s, by typing /%[1]s", s.Name)
	}
	var result tools.Result
	var err error
	if wantsFile {
		result.Text, err = s.Source.File(ctx, args.File)
	} else {
		result, err = s.Load(ctx, args.Arguments)
	}
	if err != nil {
		return tools.Failf("%s", fault.Explain(err))
	}
	return result
}
