package suite

import "agentchat/internal/trace"

// A Transcript is what happened in one run of a prompt case, whether it passed or not.
type Transcript struct {
	Run   int    `json:"run"`
	Turns []Turn `json:"turns"`
}

// A Turn is one prompt and what came of it.
type Turn struct {
	Prompt string `json:"prompt"`
	Calls  []Call `json:"calls,omitempty"`
	Notes  []Note `json:"notes,omitempty"`
	Answer string `json:"answer"`
}

// A Note is something that agentchat itself, and not the model, would have told the user.
type Note struct {
	Type trace.Kind `json:"type"`
	Text string     `json:"text"`
}

func newTranscript(run int, turns []Turn, k keeper) Transcript {
	transcript := Transcript{Run: run}
	for _, turn := range turns {
		kept := Turn{Prompt: k.text(turn.Prompt), Calls: k.calls(turn.Calls), Answer: k.text(turn.Answer)}
		for _, note := range turn.Notes {
			kept.Notes = append(kept.Notes, Note{note.Type, k.text(note.Text)})
		}
		transcript.Turns = append(transcript.Turns, kept)
	}
	return transcript
}
