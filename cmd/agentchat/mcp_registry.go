package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/config/registry"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/trace"
)

var (
	installKey = textutil.Pattern(`^[\pL\pN][\pL\pN._-]{0,199}$`)
	plainWord  = textutil.Pattern(`^[\w@%+=:,./${}-]+$`)
)

func searchCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	return &cobra.Command{
		Use: "search WORDS", Short: "Find servers in the MCP registry", Args: cobra.MinimumNArgs(1),
		Example: "  agentchat mcp search weather",
		RunE: c.runE(func(ctx context.Context, args []string) error {
			return c.searchRegistry(ctx, strings.Fields(strings.Join(args, " ")))
		}),
	}
}

func (c *invocation) searchRegistry(ctx context.Context, words []string) error {
	if len(words) == 0 || len(words) > 8 {
		return fault.Usage(errors.New("a search takes 1 to 8 words"), "for example: agentchat mcp search weather")
	}
	client, err := registry.New(os.Getenv("AGENTCHAT_REGISTRY"))
	if err != nil {
		return err
	}
	found, cut, err := client.Search(ctx, words)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, listing := range found {
		server := listing.Server
		if listing.Deprecated() {
			server.Description = "(deprecated) " + server.Description
		}
		row := []string{server.Name, server.Version, server.Description}
		for i, cell := range row {
			row[i] = textutil.Visible(cell)
		}
		rows = append(rows, row)
	}
	c.terminal.Screen.Table(rows)
	if cut {
		c.env.Events.Sayf(trace.Warning, "the search stopped early, so there may be more; try a rarer word")
	} else if len(found) == 0 {
		c.env.Events.Sayf(trace.Note, "no server matches; try fewer words, or a part of the server's name")
	}
	return nil
}

func installCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	var key string
	var yes bool
	cmd := &cobra.Command{
		Use: "install NAME", Short: "Add a server from the MCP registry to your config file", Args: cobra.ExactArgs(1),
		Example: "  agentchat mcp install com.example/weather --as weather",
		RunE: c.runE(func(ctx context.Context, args []string) error {
			return c.install(ctx, args[0], cmp.Or(key, path.Base(args[0])), yes)
		}),
	}
	cmd.Flags().StringVar(&key, "as", "", "call the server `KEY` in your config file")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "install without asking")
	return cmd
}

func (c *invocation) install(ctx context.Context, name, key string, yes bool) error {
	if !installKey().MatchString(key) {
		err := fmt.Errorf("%q cannot be a server's name", key)
		return fault.Usage(err, "give --as a name of letters, digits, dots, dashes and underscores")
	}
	if c.env.File.HasServer(key) {
		err := fmt.Errorf("%s already has a server called %s", c.env.File.Path, key)
		return fault.Usage(err, "choose another name with --as, or remove it first: agentchat mcp remove "+key)
	}
	client, err := registry.New(os.Getenv("AGENTCHAT_REGISTRY"))
	if err != nil {
		return err
	}
	listing, err := client.Latest(ctx, name)
	if err != nil {
		return err
	}
	about := textutil.Brief(listing.Server.Version, 30) + ": " + textutil.Brief(listing.Server.Description, 100)
	c.terminal.Screen.Print("%s %s", name, textutil.Visible(about))
	if listing.Deprecated() {
		c.env.Events.Sayf(trace.Warning, "%s is deprecated", name)
	}
	options := registry.Options{Key: key, SecretsDir: c.env.Paths.Secrets(), Expands: config.Expands}
	if !yes && c.env.Ask != nil {
		options.Ask = func(label string, input registry.Input) (string, error) { return c.askInput(ctx, label, input) }
	}
	plan, err := registry.NewPlan(listing.Server, options)
	if err != nil {
		return err
	}
	c.printPlan(plan)
	if !yes && !c.env.Ask.Confirm(ctx, "", "Install it?") {
		err := fault.WithHint(errors.New("nothing was installed"), "agree in a terminal, or give --yes")
		return cmp.Or(ctx.Err(), err)
	}
	if err := c.savePlan(key, plan); err != nil {
		return err
	}
	c.terminal.Screen.Print("added %s to %s", key, c.env.File.Path)
	if plan.Entry.Command != "" {
		c.warnOfMissingCommand(serverspec.Spec{Command: []string{plan.Entry.Command}})
	}
	return nil
}

func (c *invocation) askInput(ctx context.Context, label string, input registry.Input) (string, error) {
	text := "The server asks for " + label
	if !input.IsRequired {
		text += " (optional)"
	}
	if input.Description != "" {
		text += ": " + textutil.Brief(input.Description, 200)
	}
	if len(input.Choices) > 0 {
		text += " (one of " + textutil.Brief(strings.Join(input.Choices, ", "), 200) + ")"
	}
	question := ask.Question{Text: textutil.Visible(text), Prompt: "Value (Enter skips):", Secret: input.IsSecret}
	answer, err := c.env.Ask(ctx, question)
	return strings.TrimSpace(answer), err
}

func (c *invocation) printPlan(plan registry.Plan) {
	line := func(label, text string) { c.terminal.Screen.Print("  %-8s %s", label, textutil.Visible(text)) }
	entry := plan.Entry
	if entry.URL != "" {
		line("url", entry.URL)
	} else {
		words := []string{entry.Command}
		for _, word := range entry.Args {
			if !plainWord().MatchString(word) {
				word = strconv.Quote(word)
			}
			words = append(words, word)
		}
		line("command", strings.Join(words, " "))
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		line("variable", name+"="+entry.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Headers)) {
		line("header", name+": "+entry.Headers[name])
	}
	for _, note := range plan.Notes {
		line("note", note)
	}
}

// savePlan writes the secrets first, so that no entry names a file that is missing.
func (c *invocation) savePlan(key string, plan registry.Plan) (err error) {
	for file, secret := range plan.Secrets {
		err = errors.Join(err, store.Write(file, []byte(secret)))
	}
	if err == nil {
		err = c.env.File.AddServer(c.env.File.Path, key, plan.Entry)
	}
	if err != nil {
		for file := range plan.Secrets {
			_ = os.Remove(file) // it may never have been written
		}
	}
	return err
}
