package budget

import (
	"strings"

	"agentchat/internal/base/schema"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// compactDescription is how many bytes of its description a compact tool keeps.
const compactDescription = 60

// cautionStart begins the line that the guard puts before a suspect description.
const cautionStart = "[agentchat: "

// forms are the shorter forms of tools, each made when it is first needed. An unchanged tool keeps its forms,
// and so their place in caches.
type forms map[*tools.Tool]*form

type form struct {
	full, compact *tools.Tool
	described     *tools.Tool // with an earlier description
	digest        string
}

// digestLength is how many hex digits tell a definition from an earlier one.
const digestLength = 32

func (f forms) digest(tool *tools.Tool) string {
	form := f.of(tool)
	if form.digest == "" {
		form.digest = store.Digest(tool.Description + "\x00" + string(tool.Schema))[:digestLength]
	}
	return form.digest
}

// described returns one of our own tools with the description that the model has.
func (f forms) described(tool *tools.Tool, description string) *tools.Tool {
	if tool.Description == description {
		return tool
	}
	form := f.of(tool)
	if form.described == nil || form.described.Description != description {
		form.described = new(*tool)
		form.described.Description = description
	}
	return form.described
}

func (f forms) of(tool *tools.Tool) *form {
	if f[tool] == nil {
		f[tool] = &form{}
	}
	return f[tool]
}

// only returns the forms of the tools in list.
func (f forms) only(list []*tools.Tool) forms {
	kept := forms{}
	for _, tool := range list {
		if f[tool] != nil {
			kept[tool] = f[tool]
		}
	}
	return kept
}

// full returns tool without the definitions that its schema never refers to.
func (f forms) full(tool *tools.Tool) *tools.Tool {
	form := f.of(tool)
	if form.full == nil {
		form.full = shortened(tool, tool.Description, schema.Trim(tool.Schema))
	}
	return form.full
}

// compact returns tool with little more than what a call needs.
func (f forms) compact(tool *tools.Tool) *tools.Tool {
	form := f.of(tool)
	if form.compact == nil {
		caution, lead, _ := splitDescription(tool.Description)
		form.compact = shortened(tool, caution+clipWords(lead, compactDescription), schema.Outline(tool.Schema))
	}
	return form.compact
}

func shortened(tool *tools.Tool, description string, parameters []byte) *tools.Tool {
	if len(description)+len(parameters) >= len(tool.Description)+len(tool.Schema) {
		return tool
	}
	short := *tool
	short.Description = description
	short.Schema = parameters
	return &short
}

// splitDescription returns the guard's line, if there is one, the first sentence, and the rest.
// The first sentence says what a tool does; the rest is mostly how to call it.
func splitDescription(description string) (caution, lead, rest string) {
	if strings.HasPrefix(description, cautionStart) {
		caution = description[:strings.IndexByte(description, '\n')+1]
	}
	text := textutil.Clip(strings.TrimSpace(description[len(caution):]), longestField)
	lead = text
	for _, end := range []string{"\n", ". ", "。"} {
		lead, _, _ = strings.Cut(lead, end)
	}
	return caution, lead, text[len(lead):]
}

// clipWords shortens text to about size bytes, at the end of a word if one is near.
func clipWords(text string, size int) string {
	if len(text) <= size {
		return text
	}
	text = textutil.Clip(text, size)
	space := strings.LastIndexByte(text, ' ')
	if space > size*3/4 {
		text = text[:space]
	}
	return text + "…"
}
