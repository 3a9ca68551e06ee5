package redact

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestSecretsAreReplacedWhereverTheyHide(t *testing.T) {
	var r Redactor
	r.AddKey("sk-live/0123")
	r.AddKey("anything")
	r.Add(SecretMark, "hunter22", "hunter22-and-more", `pa"ssword`, "tiny", "")
	for text, want := range map[string]string{
		"use sk-live/0123 now":        "use [API_KEY] now",
		`{"k":"sk-live\/0123"}`:       `{"k":"[API_KEY]"}`,
		`["\u0068unter22"]`:           `["[SECRET]"]`,
		`{"k":"[\"sk-live/0123\"]"}`:  `{"k":"[\"[API_KEY]\"]"}`,
		`{"k":"pa\"ssword"}`:          `{"k":"[SECRET]"}`,
		"hunter22-and-more":           "[SECRET]",
		"anything tiny is left alone": "anything tiny is left alone",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	if got := r.Keys("sk-live/0123 hunter22"); got != "[API_KEY] hunter22" {
		t.Errorf("Keys gave %s", got)
	}
	err := r.Error(fmt.Errorf("hunter22: %w", io.EOF))
	if err.Error() != "[SECRET]: EOF" || !errors.Is(err, io.EOF) || r.Error(nil) != nil {
		t.Errorf("Error gave %v", err)
	}
}

func TestASecretOfSeveralLinesIsFoundInJSON(t *testing.T) {
	var r Redactor
	r.Add(SecretMark, "first\nsecond")
	if got := r.Text(`{"key":"first\nsecond"}`); got != `{"key":"[SECRET]"}` {
		t.Errorf("got %s", got)
	}
}
