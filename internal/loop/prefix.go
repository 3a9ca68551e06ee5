package loop

import "slices"

// A Prefix is what every request of a chat begins with. Providers cache a request from its start, so it changes
// seldom, and what comes up later goes into a Briefing. Its JSON form is part of the format of saved chats.
type Prefix struct {
	For    string  `json:"for"` // a digest of the model and the budget
	System string  `json:"system"`
	Tools  []Shown `json:"tools,omitempty"`
}

// Shown says how the model was shown a tool. The definition itself always comes from the guard's table.
type Shown struct {
	Name   string `json:"name"`
	Digest string `json:"digest,omitempty"` // of the whole definition
	Form   string `json:"form,omitempty"`   // "" for the whole
	About  string `json:"about,omitempty"`  // the description of a tool of our own
}

// A Briefing follows a message, and tells the model what the Prefix lacks.
type Briefing struct {
	Text   string  `json:"text"`
	Tools  []Shown `json:"tools,omitempty"`  // that Text describes
	System string  `json:"system,omitempty"` // the system prompt that Text brings the model up to, if it does
}

// Briefed returns a copy of m that is followed by b too.
func (m *Message) Briefed(b Briefing) *Message {
	briefed := *m
	briefed.Briefings = append(slices.Clip(m.Briefings), b)
	return &briefed
}
