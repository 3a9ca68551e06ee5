package guard

import (
	"slices"
	"strings"

	"agentchat/internal/tools"
)

// scanStanding scans servers' skills. The caution goes into their text, which outlasts the rest of a result.
func (s *Session) scanStanding(what string, all []tools.Standing) []tools.Standing {
	all = slices.Clone(all)
	for i, standing := range all {
		text := strings.TrimPrefix(standing.Text, Caution+"\n")
		if standing.Server != "" && s.scan(what, text) {
			all[i].Text = Caution + "\n" + text
		}
	}
	return all
}

// toolOrSkill returns the user's word for what is pinned under name.
func toolOrSkill(name string) string {
	if strings.HasSuffix(name, "/SKILL.md") {
		return "skill"
	}
	return "tool"
}
