package term

import (
	"slices"
	"testing"

	"agentchat/internal/base/ask"
)

func TestANoticeWrapsAtWordsButNotInWhatIsCopied(t *testing.T) {
	for text, want := range map[string]string{
		"workspace: 2 tools (edit_file, read_file)":       "workspace: 2 tools\n  (edit_file,\n  read_file)",
		"hint: run `agentchat mcp list --json` first":     "hint: run\n  `agentchat mcp list --json`\n  first",
		"remove it: agentchat mcp remove files":           "remove it:\n  agentchat mcp remove files",
		"open https://example.com/文档/a-long-path now":     "open\n  https://example.com/文档/a-long-path\n  now",
		"it would run:\n  npx -y a server with its words": "it would run:\n  npx -y a server with its words",
		"当前目录中有指令：AGENTS.md":                              "当前目录中有指令：\n  AGENTS.md",
	} {
		if got := wrapNotice(text, 21); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChoicesStayWholeAndTheLastOneIsThePrompt(t *testing.T) {
	always := ask.Choice{Key: "a", Label: "always in this chat"}
	q := ask.Question{Prompt: "Run it?", Choices: []ask.Choice{ask.Yes, ask.No, always}}
	for width, want := range map[int][]string{
		80: {"Run it? [y] yes  [n] no  [a] always in this chat: "},
		40: {"Run it? [y] yes  [n] no", "  [a] always in this chat: "},
	} {
		if got := promptRows(q, width, false); !slices.Equal(got, want) {
			t.Errorf("at %d columns: got %q, want %q", width, got, want)
		}
	}
}

func TestCutCountsColumns(t *testing.T) {
	if got := cut("⚙ read 汉字汉字", 11); got != "⚙ read 汉…" {
		t.Errorf("got %q", got)
	}
}
