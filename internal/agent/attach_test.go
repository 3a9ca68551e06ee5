package agent

import (
	"strings"
	"testing"
)

func TestMentions(t *testing.T) {
	for text, want := range map[string]string{
		"see @memo://b, and (@fs:file:///a/中文.md).": "memo://b fs:file:///a/中文.md",
		"总结@memo://a的内容":                            "memo://a",
		"@memo://ab @urn:x:1":                       "memo://ab urn:x:1",
		"ann@example.com: hello @bob:thanks":        "",
	} {
		if got := strings.Join(mentions(text, []string{"memo://a", "urn:x:1"}), " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
