package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/guard"
	"agentchat/internal/trace"
)

// A serverImport is one run of `mcp import`.
type serverImport struct {
	*invocation
	yes   bool
	taken []string // the names in the user's config file
}

func importCommand(s streams) *cobra.Command {
	c := &serverImport{invocation: &invocation{streams: s}}
	cmd := &cobra.Command{
		Use: "import [FILE]", Short: "Copy other hosts' servers into your config file", Args: cobra.MaximumNArgs(1),
		Example: "  agentchat mcp import\n  agentchat mcp import .vscode/mcp.json --yes",
		RunE:    c.runE(c.importAll),
	}
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "copy without asking; a list in this folder must be named")
	return cmd
}

func (c *serverImport) lists(args []string) ([]config.HostList, error) {
	if len(args) > 0 {
		return config.ReadHostList(c.env.Folder.Dir, args[0])
	}
	lists := config.FindHostLists(c.env.Folder.Dir)
	if len(lists) == 0 {
		c.terminal.Screen.Print("%s", locale.T("No other host's servers were found. You can name the file."))
	}
	return lists, nil
}

func (c *serverImport) importAll(ctx context.Context, args []string) error {
	lists, err := c.lists(args)
	if err != nil {
		return err
	}
	c.taken = c.env.File.ServerNames()
	var failure error
	for _, list := range lists {
		if list.Err != nil {
			c.env.Events(trace.Event{Type: trace.Warning, Text: list.Err.Error(), Hint: fault.Hint(list.Err)})
			failure = agent.ErrReported
			continue
		}
		copies := c.show(list)
		if len(copies) > 0 && !c.yes && c.env.Ask == nil {
			failure = fault.WithHint(errors.New("nothing was copied"), "answer in a terminal, or give --yes")
			continue
		}
		if err := c.importList(ctx, list, copies); err != nil {
			return err
		}
	}
	return failure
}

// show prints a list, and returns the entries that can be copied.
func (c *serverImport) show(list config.HostList) (copies []config.Copy) {
	screen := c.terminal.Screen
	screen.Print("%s", textutil.Visible(strings.TrimPrefix(list.Host+": "+list.Path, ": ")))
	for _, entry := range list.Copies() {
		name := entry.Server.Spec.Name
		var notes []string
		switch {
		case isGateway(entry.Server):
			notes = append(notes, locale.T("skipped: it is the gateway itself"))
		case slices.Contains(c.taken, name):
			notes = append(notes, locale.T("skipped: you have a server of this name already"))
		case entry.Err != nil:
			notes = append(notes, locale.Sprintf("skipped: %s", entry.Err))
		default:
			notes = copyNotes(entry)
			copies = append(copies, entry)
		}
		oneLine := func(text string) string { return strings.ReplaceAll(textutil.Visible(text), "\n", `\n`) }
		shown := shownCommand(entry.Server)
		if list.InFolder && entry.Err == nil { // its author could hide a command as a secret
			shown = entry.Entry.String()
		}
		screen.Print("  %s: %s", oneLine(name), oneLine(shown))
		for _, note := range notes {
			screen.Print("      %s", oneLine(note))
		}
	}
	return copies
}

func (c *serverImport) importList(ctx context.Context, list config.HostList, copies []config.Copy) error {
	screen := c.terminal.Screen
	switch {
	case len(copies) == 0:
		return nil
	case c.yes && list.InFolder: // it would run everywhere, and nobody has trusted it
		const left = "Not copied, since it came with this folder. Name it: agentchat mcp import %s"
		screen.Print("%s", locale.Sprintf(left, list.Path))
		return nil
	case !c.yes:
		answer, err := c.env.Ask(ctx, ask.Question{Prompt: "Copy these?", Choices: []ask.Choice{ask.Yes, ask.No}})
		if err != nil || answer != ask.Yes.Key {
			return err
		}
	}
	var names []string
	for _, entry := range copies {
		name := entry.Server.Spec.Name
		if err := c.env.File.AddServer(c.env.File.Path, name, json.RawMessage(entry.Entry.String())); err != nil {
			return err
		}
		names = append(names, name)
	}
	c.taken = append(c.taken, names...)
	screen.Print("%s", locale.Sprintf("Copied %s to %s.", strings.Join(names, ", "), c.env.File.Path))
	screen.Print("%s", locale.Sprintf("To use the gateway, put this in their place in %s:", list.Path))
	screen.Data("\n" + list.GatewayLine(ownPath()) + "\n\n")
	return nil
}

// ownPath is absolute, since a desktop app does not have the shell's PATH. One on PATH outlasts an upgrade.
func ownPath() string {
	self, _ := os.Executable() // without it, the name must do
	if onPath, err := exec.LookPath("agentchat"); err == nil && store.SameFile(onPath, self) {
		return onPath
	}
	return cmp.Or(self, "agentchat")
}

// isGateway also sees it behind a wrapper such as cmd /c. Over HTTP, only its name can tell.
func isGateway(server config.Server) bool {
	command := server.Spec.Command
	self, _ := os.Executable() // without it, the name must do
	if at := slices.Index(command, "gateway"); at > 0 {
		program := filepath.Base(strings.ReplaceAll(command[at-1], `\`, "/"))
		return strings.TrimSuffix(program, ".exe") == "agentchat" || store.SameFile(command[at-1], self)
	}
	return server.Spec.URL != "" && server.Spec.Name == "agentchat"
}

func shownCommand(server config.Server) string {
	words := slices.Clone(server.Spec.Command)
	if server.Spec.URL != "" {
		words = []string{server.Spec.URL}
	}
	for i := len(words) - 1; i >= 0; i-- {
		follows := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=")
		name, _, isSetting := strings.Cut(words[i], "=")
		switch {
		case follows && redact.MayNameSecret(words[i-1]) && !strings.HasPrefix(words[i], "-"):
			words[i] = redact.LogMark
		case strings.Contains(words[i], "://") && !strings.Contains(words[i], " "):
			words[i] = redact.URL(words[i])
		case isSetting && !strings.Contains(words[i], " ") && redact.MayNameSecret(name):
			words[i] = name + "=" + redact.LogMark
		}
	}
	return guard.WithoutCredentials(server.Spec.Hide(strings.Join(words, " ")))
}

func copyNotes(entry config.Copy) (notes []string) {
	spec := entry.Server.Spec
	names := slices.Concat(slices.Sorted(maps.Keys(spec.Env)), slices.Sorted(maps.Keys(spec.Headers)))
	if len(names) > 0 {
		notes = append(notes, locale.Sprintf("sets %s", strings.Join(names, ", ")))
	}
	var kept []string
	if spec.Disabled {
		kept = append(kept, "disabled")
	}
	if entry.Server.Grants != nil {
		kept = append(kept, "sandbox")
	}
	for _, restriction := range entry.Server.Restrictions {
		kept = append(kept, restriction.Setting)
	}
	if len(kept) > 0 {
		notes = append(notes, locale.Sprintf("keeps its restrictions: %s", strings.Join(slices.Compact(kept), ", ")))
	}
	if entry.Missing != nil {
		notes = append(notes, fault.Explain(entry.Missing))
	}
	return notes
}
