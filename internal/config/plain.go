package config

import (
	"errors"
	"strings"

	"github.com/tailscale/hujson"
)

// PlainJSON returns any JSON value without its comments and trailing commas.
func PlainJSON(text []byte) ([]byte, error) {
	if err := checkSize("it", text); err != nil {
		return nil, err
	}
	plain, err := hujson.Standardize(append(text, '\n')) // a comment may end the file
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return plain, nil
}
