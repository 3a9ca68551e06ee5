package redact

import "testing"

func TestURLHidesCredentialsOnly(t *testing.T) {
	const token = "Zq7xW2pL9vK4mT8r"
	for address, want := range map[string]string{
		"https://example.com/s/" + token + "/mcp":        "https://example.com/s/[REDACTED]/mcp",
		"https://example.com/" + token + "%3D%3D":        "https://example.com/[REDACTED]",
		"https://example.com/" + token + "==/mcp":        "https://example.com/[REDACTED]/mcp",
		"https://example.com/token/plainword/mcp":        "https://example.com/token/[REDACTED]/mcp",
		"https://example.com?key=hunter2&v=2024-10-21":   "https://example.com?key=[REDACTED]&v=2024-10-21",
		"https://example.com/mcp?" + token:               "https://example.com/mcp?[REDACTED]",
		"https://ann:hunter2@example.com/v1":             "https://ann:[REDACTED]@example.com/v1",
		"https://hunter2@example.com/v1":                 "https://[REDACTED]@example.com/v1",
		"example.com:port/" + token:                      "example.com:port/[REDACTED]",
		"https://example.com/streamable-http-server/mcp": "https://example.com/streamable-http-server/mcp",
	} {
		if got := URL(address); got != want {
			t.Errorf("%s: got %s", address, got)
		}
	}
}
