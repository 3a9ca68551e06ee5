package sandbox

import "errors"

func tryConfining() error { return errors.New("commands cannot be confined yet") }
