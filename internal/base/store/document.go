package store

import (
	"bytes"
	"fmt"
	"os"
	"strings"
)

// CheckRegular refuses what is not an ordinary file. Opening a pipe or a device could wait for ever.
func CheckRegular(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file", path)
	}
	return err
}

// ReadDocument is ReadText for a file that a model will read: it refuses a binary one, and ends lines with \n.
func ReadDocument(path string) (string, error) {
	if err := CheckRegular(path); err != nil {
		return "", err
	}
	text, err := ReadUnchecked(path)
	if err != nil {
		return "", err
	}
	return AsDocument(path, text)
}

// AsDocument is ReadDocument for text that has been read already.
func AsDocument(path string, text []byte) (string, error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return "", fmt.Errorf("%s is a binary file, not text", path)
	}
	if err := CheckText(path, text); err != nil {
		return "", err
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}
