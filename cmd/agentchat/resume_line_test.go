package main

import (
	"testing"

	"agentchat/internal/agent"
	"agentchat/internal/config/serverspec"
)

func TestResumeLine(t *testing.T) {
	given := []givenFlag{
		{"continue", "true", true}, {"mask", "true", true}, {"deny", "write_*", false},
		{"base-url", "http://localhost/v1", false}, {"mcp-header", "X-Team: hush", false},
	}
	servers := [][]string{{"serve", "my dir"}, {"serve", "--token", "hush"}}
	for _, c := range []struct {
		goos  string
		setup agent.Setup
		want  string
	}{
		{"linux", agent.Setup{Model: "m", Servers: servers},
			`agentchat --resume 'my chat' --mask --deny 'write_*' --base-url http://localhost/v1 --model m --mcp 'serve '\''my dir'\'''`},
		{"windows", agent.Setup{Profile: "work", NewEndpoint: true, Servers: servers},
			`agentchat --resume "my chat" --mask --deny "write_*" --profile work --mcp "serve 'my dir'"`},
	} {
		line, leftOut := resumeLine(c.goos, "my chat", given, c.setup, serverspec.IsSecretWord)
		if line != c.want || len(leftOut) != 2 {
			t.Errorf("got %s, without %q; want %s, without a header and a server", line, leftOut, c.want)
		}
	}
}
