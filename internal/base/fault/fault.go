// Package fault gives an error the two things a user needs besides its cause:
// the next step, and whether the mistake was in the usage or configuration.
package fault

import "errors"

type hinted struct {
	error
	hint  string
	usage bool
}

func (h *hinted) Unwrap() error { return h.error }

// WithHint attaches the next step to err.
func WithHint(err error, hint string) error { return &hinted{err, hint, IsUsage(err)} }

// Usage marks err as a mistake in usage or configuration, and attaches the next step.
func Usage(err error, hint string) error { return &hinted{err, hint, true} }

// Hint returns the next step for err, or "".
func Hint(err error) string {
	if h, ok := errors.AsType[*hinted](err); ok {
		return h.hint
	}
	return ""
}

// IsUsage reports whether err was marked by Usage.
func IsUsage(err error) bool {
	h, ok := errors.AsType[*hinted](err)
	return ok && h.usage
}

// Explain returns err and its hint as one text, for where there is no room for two lines.
func Explain(err error) string {
	if hint := Hint(err); hint != "" {
		return err.Error() + "; " + hint
	}
	return err.Error()
}
