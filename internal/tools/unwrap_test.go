package tools

import (
	"encoding/json"
	"testing"
)

func TestOnlyAWrapperIsUnwrapped(t *testing.T) {
	for structured, want := range map[string]string{
		`{"content":"a\nb"}`:                          "a\nb",
		`{"result":"a\nb"}`:                           "a\nb",
		`{"content":[{"type":"text","text":"a\nb"}]}`: "a\nb",
		`{"status":"shipped"}`:                        `{"status":"shipped"}`,
		`{"result":4}`:                                `{"result":4}`,
		`{"result":["a"]}`:                            `{"result":["a"]}`,
		`{"content":"a","more":true}`:                 `{"content":"a","more":true}`,
	} {
		result := Result{Structured: json.RawMessage(structured)}
		got := result.Unwrapped().String()
		if got != want || result.Size() != len(want) {
			t.Errorf("%s reads %q, of size %d", structured, got, result.Size())
		}
	}
}
