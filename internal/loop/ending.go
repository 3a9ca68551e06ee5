package loop

import (
	"errors"
	"fmt"

	"agentchat/internal/base/fault"
)

// An Ending is how a reply ended. Only Complete is a success.
// A value that is none of the constants is the endpoint's own word for why it stopped early.
type Ending string

// The endings that agentchat knows. They are part of the format of saved chats.
const (
	Complete  Ending = ""
	TooLong   Ending = "length"
	Filtered  Ending = "content_filter"
	Malformed Ending = "malformed" // the reply broke the form that it was held to
	Cancelled Ending = "user_cancelled"
)

// ErrIncomplete is wrapped by the error of a reply that did not end normally.
var ErrIncomplete = errors.New("the reply is incomplete")

// Explain says what happened to a reply that is not Complete, and what the user can do.
func (e Ending) Explain() (cause, hint string) {
	switch e {
	case TooLong:
		return "it reached the length limit", "raise --max-tokens, or ask the model to go on"
	case Filtered:
		return "the provider's content filter stopped it", "reword the request"
	case Malformed:
		return "the model did not write it as valid JSON", "try again, or leave out --constrained-calls"
	case Cancelled:
		return "the user cancelled this reply", ""
	}
	return fmt.Sprintf("the endpoint stopped it with the reason %q", string(e)), "try again, or use another model"
}

// Err returns nil for a reply that is Complete.
func (e Ending) Err() error {
	if e == Complete {
		return nil
	}
	cause, hint := e.Explain()
	return fault.WithHint(fmt.Errorf("%w: %s", ErrIncomplete, cause), hint)
}

// Mark follows the text of a reply wherever that is made one string, so that no reader takes a part for the whole.
func (e Ending) Mark() string {
	if e == Complete {
		return ""
	}
	cause, _ := e.Explain()
	return "\n\n[cut off: " + cause + "]"
}
