package tools

import "strings"

// Standing is instructions that hold for the rest of a chat: a skill's, or a subfolder's.
// They are never held back, and they outlast the cutting of old results and summaries.
type Standing struct {
	Name string `json:"name"` // the skill's, or the file's path; of two with one name, the later holds
	Text string `json:"text"`
	// Server names the one that wrote it, if one did.
	Server string `json:"server,omitempty"`
}

func (r Result) standingText() string {
	var texts []string
	for _, standing := range r.Standing {
		texts = append(texts, standing.Text)
	}
	return strings.Join(texts, "\n\n")
}

func rewriteStanding(all []Standing, change func(string) string) (changed []Standing) {
	for _, standing := range all {
		standing.Text = change(standing.Text)
		changed = append(changed, standing)
	}
	return changed
}
