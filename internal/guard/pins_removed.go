package guard

import (
	"fmt"
	"maps"
	"slices"

	"agentchat/internal/tools"
)

// A removal is how far the user has dealt with a pinned tool that its server no longer offers.
type removal string

const (
	removalReported removal = "reported"
	removalAccepted removal = "accepted"
)

func (p *pins) markRemoved(name string, state removal) {
	if p.Removed == nil {
		p.Removed = map[string]removal{}
	}
	p.Removed[name] = state
}

// compareRemoved finds the pinned tools that have gone. Their pins stay, to catch one that comes back changed.
func (k *pinKeeper) compareRemoved(s *server, now pins) {
	for _, name := range slices.Sorted(maps.Keys(s.pins.Tools)) {
		state := s.pins.Removed[name]
		if now.Tools[name] != nil {
			if state != "" {
				k.save(s, func(stored *pins) { delete(stored.Removed, name) })
			}
			continue
		}
		denied := k.options.hides(&tools.Tool{Name: name, OwnName: name, Server: s.origin}, s.settings)
		if state == removalAccepted || denied {
			continue
		}
		s.changes = append(s.changes, Change{
			Title:  fmt.Sprintf("the removed %s %s of %s", toolOrSkill(name), name, s.origin.Name),
			server: s,
			before: string(s.pins.Tools[name]),
			apply:  func(stored *pins) { stored.markRemoved(name, removalAccepted) },
		})
		if state == "" {
			k.say(fmt.Sprintf("%s has removed its %s %s", s.origin.Name, toolOrSkill(name), name),
				"see it and accept that with "+trustCommand())
			k.save(s, func(stored *pins) { stored.markRemoved(name, removalReported) })
		}
	}
}
