package skills

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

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

// Tool returns use_skill. Of a skill for the user only, it reads just the other files, which the instructions name.
func (s Set) Tool() *tools.Tool {
	const description = "Load a skill's instructions, or one of its files."
	use := func(ctx context.Context, args arguments) tools.Result {
		skill, found := s.Get(args.Name)
		wantsFile := args.File != "" && !strings.EqualFold(filepath.Clean(args.File), mainFile)
		if !found {
			return tools.Failf("there is no skill %q.%s", args.Name, s.Prompt(0))
		}
		if skill.UserOnly && !wantsFile {
			return tools.Failf("only the user can load the skill %s, by typing /%[1]s", skill.Name)
		}
		var result tools.Result
		var err error
		if wantsFile {
			result.Text, err = skill.Source.File(ctx, args.File)
		} else {
			result, err = skill.Load(ctx, args.Arguments)
		}
		if err != nil {
			return tools.Failf("%v", err)
		}
		return result
	}
	return tools.Define(ToolName, description, tools.Hints{ReadOnly: true}, use)
}
