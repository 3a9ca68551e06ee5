package coach

import (
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

// How often a turn may go wrong in one way before the model's choices are cut.
const (
	maxRepeats  = 2
	maxPolls    = 10
	maxFailures = 2
)

// narrow keeps a model from going round in circles, by what it may call next. The prompt, and so its cache, stays.
func (p *progress) narrow(callable []*tools.Tool, allowRepeats bool) []*tools.Tool {
	if !allowRepeats && (p.repeats >= maxRepeats || p.polls >= maxPolls) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(callable), func(tool *tools.Tool) bool {
		isStuck := tool == p.latest && p.justRepeated && !allowRepeats
		return isStuck || slices.Contains(p.takenBack, tool.Name) || writes(tool) && p.mayNotWrite(tool, callable)
	})
}

func (p *progress) mayNotWrite(tool *tools.Tool, callable []*tools.Tool) bool {
	// It would write to a file what it failed to save elsewhere, or make up the file that it failed to read.
	strays := p.justFailed && p.latest != nil && (p.latest.ReadOnly || p.latest != tool && !isBeside(tool, p.latest))
	guesses := edits(tool) && !p.knowsText && len(p.calls) == 0
	return strays || guesses || p.isFlailing() || p.isBlind(tool, callable) || p.failures[tool.Name] >= maxFailures
}

// isFlailing reports whether writes keep failing after one has worked. The model would go on to spoil what is done.
func (p *progress) isFlailing() bool {
	failed := 0
	for name, count := range p.failures {
		if writes(tools.Find(p.offered, name)) {
			failed += count
		}
	}
	return p.hasWritten && failed >= maxFailures
}

// isBlind reports whether tool erases on a server that can show what it has, and has not been asked to.
// Files have their own check.
func (p *progress) isBlind(tool *tools.Tool, callable []*tools.Tool) bool {
	if tool.Server == nil || p.hasRead[tool.Server.Name] || p.hasWritten || hasPath(tool) {
		return false
	}
	reads := func(other *tools.Tool) bool {
		needsNothing := !hasPath(other) && len(gjson.GetBytes(other.Schema, "required").Array()) == 0
		return other.ReadOnly && needsNothing && isBeside(tool, other)
	}
	return tool.Destructive && slices.ContainsFunc(callable, reads)
}

// mustThink reports whether the next reply begins with a thought. That is slow, and with a text just shown it misleads.
func (p *progress) mustThink() bool {
	hasNothingToGoOn := len(p.calls) == 0 && !p.wasShownText
	return p.justFailed || p.justRepeated || p.unfinished || canHarm(p.offered) && (p.hasWritten || hasNothingToGoOn)
}

// owesChange reports whether the model has tried to write, and nothing of that has worked.
func (p *progress) owesChange() bool { return !p.hasWritten && (p.unfinished || p.wantedWrite) }
