//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWriteWaitsForApprovalInATerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	follower := sitDownIn(t, dir, nil, nil, "log", "--follow")
	write := func() string {
		gateway := exec.Command("agentchat", "gateway", "--mcp", "agentchat serve-mcp --root .")
		gateway.Dir, gateway.Env = dir, follower.cmd.Env
		gateway.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"editor"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"write_file","arguments":{"path":"todo.txt","content":"Buy milk"}}}
`)
		out, _ := gateway.CombinedOutput()
		return string(out)
	}
	if out := write(); !strings.Contains(out, "agentchat approve") {
		t.Fatal(out)
	}
	owner := sitDownIn(t, dir, nil, nil, "approve")
	owner.after(`from editor.*Buy milk.*\[n\].*: `, "y\r")
	owner.after("within 10 minutes", "")
	write()
	if got := readText(t, filepath.Join(dir, "todo.txt")); got != "Buy milk" {
		t.Errorf("got %q", got)
	}
	write()
	follower.after(`editor.*refused.*write_file +run +ok.*refused`, "\x03")
}
