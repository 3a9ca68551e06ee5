package main

import (
	"errors"
	"testing"
)

func TestCheckEcho(t *testing.T) {
	cases := []struct {
		name, answer string
		bad, wrong   bool
	}{
		{"its own", `{"id":1,"result":{"content":[{"text":"echo:{\"value\":\"call1\"}"}]}}`, false, false},
		{"another value", `{"id":1,"result":{"content":[{"text":"echo:{\"value\":\"call10\"}"}]}}`, true, true},
		{"another id", `{"id":2,"result":{"content":[{"text":"echo:{\"value\":\"call1\"}"}]}}`, true, true},
		{"a refusal", `{"id":1,"result":{"isError":true,"content":[{"text":"echo was refused"}]}}`, true, false},
		{"a protocol error", `{"id":1,"error":{"code":-32603}}`, true, false},
		{"nothing", ``, true, false},
	}
	for _, c := range cases {
		err := checkEcho([]byte(c.answer), 1, "call1")
		if (err != nil) != c.bad || errors.Is(err, errWrongReply) != c.wrong {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
