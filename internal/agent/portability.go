package agent

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"agentchat/internal/base/schema"
	"agentchat/internal/guard"
	"agentchat/internal/model"
	"agentchat/internal/tools"
)

// MaxTools is the most that providers take in a request.
const MaxTools = model.MaxTools

// Drawbacks says what agentchat works around in a tool, and other hosts or providers may not.
func Drawbacks(tool *tools.Tool) (notes []string) {
	note := func(text string) { notes = append(notes, tool.OwnName+": "+text) }
	if !model.LegalName(tool.OwnName) {
		note("providers would refuse the name; use 3 to 64 letters, digits, _ and -, starting with a letter")
	}
	if schema.NeedsRepair(tool.Schema) {
		note("providers would refuse the schema; " +
			"it needs type, properties and items, no choice at the top, and only local references")
	}
	if utf8.RuneCountInString(tool.Description) > schema.MaxDescription {
		note(fmt.Sprintf("some providers refuse a description over %d characters", schema.MaxDescription))
	}
	if strings.TrimSpace(tool.Description) == "" {
		note("it has no description, so a model cannot tell when to use it")
	}
	if passage := guard.Scan(string(tool.Definition)); passage != "" {
		note("the guard's scan flags it: " + passage)
	}
	return notes
}
