package instructions

import (
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

// The most bytes that join the prompt.
const (
	maxFile  = 32 << 10
	maxTotal = 64 << 10
)

// Read returns the part of the system prompt that the user's own file, if there is one, and the project's make.
// A file that is cut or left out gives a problem. redact sees each text before it is cut.
func Read(own string, project Project, redact func(string) string) (prompt string, problems []error) {
	paths := project.Files
	if exists(own) {
		paths = slices.Concat([]string{own}, paths)
	}
	room := maxTotal
	for _, path := range paths {
		var text string
		var err error
		if path != own {
			err = project.Check(path)
		}
		if err == nil {
			text, err = store.ReadDocument(path)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("instructions are left out: %w", err))
			continue
		}
		text = redact(strings.TrimSpace(text))
		kept := textutil.Clip(text, min(maxFile, room))
		if len(kept) < len(text) {
			err = fmt.Errorf("%s is too long: the model gets %d of its %d bytes", path, len(kept), len(text))
			problems = append(problems, fault.WithHint(err, "shorten it, or move parts of it into skills"))
		}
		if kept != "" {
			room -= len(kept)
			prompt += fmt.Sprintf("\n\nFollow these instructions, from %q:\n%s", path, kept)
		}
	}
	return prompt, problems
}
