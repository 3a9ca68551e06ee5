// Package ask is how the other packages put a question to the user without touching the terminal.
package ask

import (
	"context"
	"errors"
)

// ErrNobody is the answer of a Func that finds out only when it is called that nobody can be asked.
var ErrNobody = errors.New("there is nobody to ask")

// A Question wants a line of text or, if it has Choices, one of them.
type Question struct {
	Text    string // shown first; may hold outside text, which the terminal makes safe
	Prompt  string // what the answer is typed after
	Choices []Choice
	Secret  bool // the answer is not echoed

	Lines       []Line // Text in its parts, for a terminal to colour and wrap; may be nil
	TakesReason bool   // a no may come with a reason, which Reason finds in the answer
}

// A Choice is picked by typing its Key or its Label.
type Choice struct{ Key, Label string }

// Yes and No are the choices of most questions.
var (
	Yes = Choice{"y", "yes"}
	No  = Choice{"n", "no"}
)

// A Func returns the typed line, or the Key of the choice. It is nil when there is no terminal.
type Func func(context.Context, Question) (string, error)

// Confirm reports whether there is a user and the user says yes.
func (f Func) Confirm(ctx context.Context, text, prompt string) bool {
	if f == nil {
		return false
	}
	answer, err := f(ctx, Question{Text: text, Prompt: prompt, Choices: []Choice{Yes, No}})
	return err == nil && answer == Yes.Key
}
