package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"agentchat/internal/base/fault"
)

func rootCommand(s streams) *cobra.Command {
	c := &chatRun{invocation: invocation{streams: s}}
	cmd := &cobra.Command{
		Use:   "agentchat",
		Short: "Give Claude or any OpenAI-compatible model the tools of any MCP server",
		Long: `Give Claude or any OpenAI-compatible model the tools of any MCP server.

Set the model with OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL, or with --provider.
When stdin is not a terminal, each line is one message or slash command.`,
		Example: `  agentchat --provider ollama --mcp "agentchat serve-mcp --root ." --trace
  agentchat -w "Fix the failing test"
  agentchat -p "Where is order A-1024?"
  git diff | agentchat -p "Review this" --json
  agentchat --continue --mcp-config .vscode/mcp.json`,
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
		Args:          checkMessage,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("resume") && c.options.Chat.Resume == "" {
				return fault.Usage(errors.New("--resume is empty"), "`agentchat chats list` shows the ids")
			}
			if cmd.Flags().Changed("schema") && (c.schema == "" || !cmd.Flags().Changed("prompt")) {
				return fault.Usage(errors.New("--schema needs a file and -p"), `write -p "…" --schema FILE`)
			}
			return c.run(cmd.Context(), func(ctx context.Context) error {
				c.given = givenFlags(cmd.Flags())
				c.options.Chat.AskAtLimit = c.terminal.Interactive()
				if len(args) > 0 {
					c.prompt = args[0]
				}
				if cmd.Flags().Changed("prompt") || len(args) > 0 && !c.terminal.Interactive() {
					return c.once(ctx)
				}
				return c.chat(ctx, cmd.Flags())
			})
		},
	}
	cmd.SetFlagErrorFunc(withoutHeader)
	cmd.SetIn(s.in)
	cmd.SetOut(s.out)
	cmd.SetErr(s.err)
	flags := cmd.Flags()
	chat := &c.options.Chat
	flags.SortFlags = false
	flags.StringVarP(&c.prompt, "prompt", "p", "", "run one turn on `TEXT` and any piped input, then exit")
	flags.StringVar(&c.schema, "schema", "", "with -p, print one JSON value that fits the JSON Schema in `FILE`")
	flags.BoolVar(&c.noStdin, "no-stdin", false, "with -p, do not read stdin")
	flags.BoolVarP(&chat.Continue, "continue", "c", false, "go on with this folder's latest chat")
	flags.StringVar(&chat.Resume, "resume", "", "go on with the chat that has this name or `ID`")
	flags.BoolVar(&chat.NoSave, "no-save", false, "keep neither the chat nor the typed lines")
	flags.Var(list{&chat.Resources}, "resource", "attach the resource `URI` to the first message")
	flags.Var(list{&chat.Files}, "file", "attach the file or folder at `PATH` to the first message")
	flags.BoolVar(&c.options.NoInstructions, "no-instructions", false, "leave out every AGENTS.md and skill")
	cmd.MarkFlagsMutuallyExclusive("continue", "resume")
	c.watchFlag(flags, "restart the servers when files under `PATH` change; implies --no-pin; repeatable")
	cmd.MarkFlagsMutuallyExclusive("prompt", "watch")
	c.outputFlags(flags)
	modelFlags(flags, &c.options)
	c.turnFlags(flags)
	serverFlags(flags, &c.options)
	guardFlags(flags, &c.options)
	flags.BoolFunc("auto", "with -w, run edits and sandboxed commands without asking", setSwitch(&c.auto))
	cmd.AddCommand(serveCommand(s), mcpCommand(s), chatsCommand(s), flowCommand(s), suiteCommand(s))
	cmd.AddCommand(trustCommand(s), doctorCommand(s), configuredCommand(s))
	cmd.AddCommand(gatewayCommand(s), approveCommand(s), logCommand(s))
	addCobrasOwn(cmd)
	groupHelp(cmd)
	hideStrayWords(cmd)
	return cmd
}

// checkMessage accepts one argument of several words. A single word is more likely a mistyped command,
// and several arguments the rest of a flag's value.
func checkMessage(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case len(args) > 1 || !isSentence(args[0]):
		return fault.Usage(fmt.Errorf("unknown command %q", args[0]),
			"put a message in quotes, or after -p; `agentchat --help` lists the commands")
	case cmd.Flags().Changed("prompt"):
		return fault.Usage(errors.New("there are two messages"), "put the whole message after -p, in quotes")
	}
	return nil
}

func isSentence(text string) bool {
	needsNoSpaces := func(r rune) bool {
		return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
	}
	return len(strings.Fields(text)) > 1 || strings.ContainsFunc(text, needsNoSpaces)
}

// addCobrasOwn adds help and completion ahead of time, to give them examples like the others.
func addCobrasOwn(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "agentchat help mcp check\n  agentchat help flags",
		"completion":            "source <(agentchat completion bash)",
		"completion bash":       "source <(agentchat completion bash)",
		"completion zsh":        "source <(agentchat completion zsh)",
		"completion fish":       "agentchat completion fish | source",
		"completion powershell": "agentchat completion powershell | Out-String | Invoke-Expression",
	} {
		if cmd, _, err := root.Find(strings.Fields(path)); err == nil {
			cmd.Example = "  " + example
		}
	}
}
