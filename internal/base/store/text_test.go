package store

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"
)

func TestOtherEncodingsAreRefused(t *testing.T) {
	for _, text := range []string{"a\n\xb6\xa9", "\ufeffa\ncaf\xe9"} {
		if err := CheckText("f", []byte(text)); !errors.Is(err, ErrNotUTF8) || !strings.HasPrefix(err.Error(), "f: line 2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestARefusedRenameIsTriedAgain(t *testing.T) {
	results := []error{fs.ErrPermission, nil}
	err := retry(time.Minute, func() error {
		next := results[0]
		results = results[1:]
		return next
	})
	if err != nil {
		t.Error(err)
	}
}
