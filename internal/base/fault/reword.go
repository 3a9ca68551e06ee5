package fault

// Reworded returns err with its message and its hint passed through change. What it wraps can still be found.
func Reworded(err error, change func(string) string) error {
	if err == nil {
		return nil
	}
	if message := change(err.Error()); message != err.Error() {
		err = &reworded{message: message, cause: err}
	}
	if hint := change(Hint(err)); hint != Hint(err) {
		err = WithHint(err, hint)
	}
	return err
}

type reworded struct {
	message string
	cause   error
}

func (r *reworded) Error() string { return r.message }
func (r *reworded) Unwrap() error { return r.cause }
