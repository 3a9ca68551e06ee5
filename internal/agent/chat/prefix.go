package chat

import (
	"slices"

	"agentchat/internal/loop"
)

// Prefix returns what the last request began with, or nil if there was none or the view has been cut since.
func (v *view) Prefix() *loop.Prefix { return v.prefix }

// SetPrefix has requests begin anew, without the briefings so far. It is saved once the request has a reply.
func (f *fitter) SetPrefix(prefix *loop.Prefix) { f.try(record{Type: typePrefix, Prefix: prefix}) }

// Brief adds briefing to the last message. It is saved once the request has a reply.
func (f *fitter) Brief(briefing *loop.Briefing) {
	f.try(record{Type: typeBriefing, Briefing: briefing})
}

func (v *view) setPrefix(prefix *loop.Prefix) {
	v.prefix = prefix
	v.messages = slices.Clone(v.messages)
	for i, m := range v.messages {
		if m.Briefings != nil {
			bare := *m
			bare.Briefings = nil
			v.messages[i] = &bare
		}
	}
}

func (v *view) brief(briefing *loop.Briefing) {
	last := len(v.messages) - 1
	if last < 0 || briefing == nil { // a line of the file was lost
		return
	}
	v.messages = slices.Clone(v.messages)
	v.messages[last] = v.messages[last].Briefed(*briefing)
}

// isCut reports whether r shortens earlier messages, which loses the provider's cache.
func (r record) isCut() bool {
	return slices.Contains([]string{typeNoImages, typeClip, typeDrop, typeSummary}, r.Type)
}
