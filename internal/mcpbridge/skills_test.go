package mcpbridge

import (
	"fmt"
	"strings"
	"testing"
)

func TestUnusableSkillEntriesAreRefused(t *testing.T) {
	file := func(uri string, size int) string {
		return fmt.Sprintf(`{"uri":%q,"digest":"sha256:%064d","size":%d}`, uri, 0, size)
	}
	main := file("skill://a/SKILL.md", 1)
	for resources, want := range map[string]string{
		"[" + main + "]":              "<nil>",
		`"dynamic"`:                   "dynamic",
		"null":                        "no resources",
		"[]":                          "lack its SKILL.md",
		"[" + main + "," + main + "]": "twice",
		`[{"uri":"skill://a/b"}]`:     "digest",
		"[" + file("skill://a/%2e%2e/b", 1) + "]":                   "not a file inside",
		"[" + file("file:///b", 1) + "]":                            "not a file inside",
		"[" + main + "," + file("skill://a/b", maxSkillBytes) + "]": "over 16 MiB",
		"[" + strings.Repeat(main+",", maxSkillFiles) + main + "]":  "over 512 files",
	} {
		const entry = `{"uri":"skill://a/SKILL.md","frontmatter":{"name":"a","description":"d"},"resources":%s}`
		if _, err := parseSkill(fmt.Appendf(nil, entry, resources)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80s: got %v, want %q", resources, err, want)
		}
	}
}
