package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// TestKills kills a busy chat at random moments. Whatever had reached the model by then was finished,
// so it must be in the saved chat, and every ticket that it names must be in the store.
func TestKills(t *testing.T) {
	t.Parallel()
	kills := 5
	if os.Getenv("SOAK") == "full" {
		kills = 200
	}
	home, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var mu sync.Mutex
	var finished []string
	var replies []string
	for range 1000 {
		replies = append(replies, `call createTicket {"subject":"s","description":"d"}`, "say filed")
	}
	agentchat := func(url string, args ...string) *exec.Cmd {
		cmd := exec.Command("agentchat", args...)
		cmd.Dir = home
		cmd.Env = append(os.Environ(), "HOME="+home, "USERPROFILE="+home, "AGENTCHAT_HOME="+home,
			"OPENAI_BASE_URL="+url, "OPENAI_MODEL=m", "GORACE=atexit_sleep_ms=0")
		return cmd
	}
	for round := range kills {
		model := httptest.NewServer(scripted(replies, func(_ int, request []byte) {
			mu.Lock()
			defer mu.Unlock()
			if gjson.ValidBytes(request) {
				finished = append(finished, regexp.MustCompile(`message \d+-\d+\.|TK-\w+`).FindString(gjson.GetBytes(request, "messages.@reverse.0.content").Str))
			}
		}))
		args := []string{"--yes", "--mcp", serve}
		if round > 0 {
			args = append(args, "--continue")
		}
		cmd := agentchat(model.URL, args...)
		var lines strings.Builder
		for i := range 1000 {
			fmt.Fprintf(&lines, "message %d-%d.\n", round, i)
		}
		cmd.Stdin = strings.NewReader(lines.String())
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start agentchat")
		}
		if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
			t.Fatalf("round %d: the chat did not go on: %v", round, err)
		}
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		_ = cmd.Process.Kill()
		_, _ = io.Copy(io.Discard, stdout)
		_ = cmd.Wait()
		model.Close()
	}

	saved, err := agentchat("", "chats", "export", "--format", "json").Output()
	if err != nil {
		t.Fatal(err)
	}
	tickets, err := agentchat("", "mcp", "read", "tickets://open", "--mcp", serve).Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range finished {
		if text == "" || !strings.Contains(string(saved), text) {
			t.Errorf("the chat lost %q", text)
		}
		if strings.HasPrefix(text, "TK-") && !strings.Contains(string(tickets), text) {
			t.Errorf("the store lost %s", text)
		}
	}
	t.Logf("%d kills, %d finished messages", kills, len(finished))
}
