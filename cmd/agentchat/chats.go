package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"agentchat/internal/agent/chat"
	"agentchat/internal/agent/checkpoint"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/trace"
)

func chatsCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	var asJSON bool
	var format string
	list := &cobra.Command{
		Use: "list", Short: "List the saved chats, the latest first", Args: cobra.NoArgs,
		Example: "  agentchat chats list\n  agentchat chats list --json",
		RunE:    c.runE(func(context.Context, []string) error { return c.listChats(asJSON) }),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	search := &cobra.Command{
		Use: "search WORDS", Short: "Find the chats that hold all the words", Args: cobra.MinimumNArgs(1),
		Example: "  agentchat chats search failing test\n  agentchat chats search 订单 --json",
		RunE: c.runE(func(_ context.Context, words []string) error {
			return c.searchChats(strings.Join(words, " "), asJSON)
		}),
	}
	search.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	show := &cobra.Command{
		Use: "show [NAME|ID]", Short: "Print a chat; by default this folder's latest", Args: cobra.MaximumNArgs(1),
		Example: "  agentchat chats show\n  agentchat chats show k3x9p",
		RunE:    c.runE(func(_ context.Context, args []string) error { return c.exportChat(args, "markdown") }),
	}
	export := &cobra.Command{
		Use: "export [NAME|ID]", Short: "Print a chat as Markdown or JSON", Args: cobra.MaximumNArgs(1),
		Example: "  agentchat chats export k3x9p > chat.md\n  agentchat chats export --format json",
		RunE: c.runE(func(_ context.Context, args []string) error {
			if asJSON {
				format = "json"
			}
			return c.exportChat(args, format)
		}),
	}
	export.Flags().StringVar(&format, "format", "markdown", "markdown or json")
	export.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	remove := &cobra.Command{
		Use: "rm NAME|ID...", Short: "Delete chats", Args: cobra.MinimumNArgs(1),
		Example: "  agentchat chats rm k3x9p",
		RunE: c.runE(func(_ context.Context, args []string) error {
			for _, part := range args {
				id, err := c.chatID([]string{part})
				if err != nil {
					return err
				}
				if err := chat.Remove(c.env.Paths.Chats(), id); err != nil {
					return err
				}
				if err := checkpoint.Remove(c.env.Paths.Copies(id)); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	return group("chats", "List, search, show, export and delete saved chats",
		"  agentchat chats list\n  agentchat chats show k3x9p   # the start or the end of an id will do",
		list, search, show, export, remove)
}

// chatID returns the chat that args name, or else this folder's latest.
func (c *invocation) chatID(args []string) (string, error) {
	if len(args) == 0 {
		return chat.Latest(c.env.Paths.Chats(), c.env.Folder.Dir)
	}
	return chat.Find(c.env.Paths.Chats(), args[0])
}

func (c *invocation) savedChat(args []string) (chat.Saved, error) {
	id, err := c.chatID(args)
	if err != nil {
		return chat.Saved{}, err
	}
	saved, err := chat.Read(c.env.Paths.Chats(), id, c.env.Unhold)
	for _, loss := range saved.Losses {
		c.env.Events.Report(trace.Warning, loss)
	}
	return saved, err
}

func (c *invocation) listChats(asJSON bool) error {
	chats, err := chat.List(c.env.Paths.Chats())
	if err != nil {
		return err
	}
	if asJSON {
		c.printJSON(append([]chat.Saved{}, chats...))
		return nil
	}
	var rows [][]string
	for _, saved := range chats {
		rows = append(rows, chatRow(saved, saved.Title, saved.Folder))
	}
	c.terminal.Screen.Table(rows)
	return nil
}

// chatRow puts a chat's name, if it has one, before text.
func chatRow(saved chat.Saved, text string, more ...string) []string {
	if saved.Name != "" {
		text = "[" + saved.Name + "] " + text
	}
	return append([]string{saved.ID, saved.Updated.Local().Format("2006-01-02 15:04"), text}, more...)
}

func (c *invocation) searchChats(query string, asJSON bool) error {
	if strings.TrimSpace(query) == "" {
		return fault.Usage(errors.New("there are no words to search for"), "`agentchat chats list` shows all chats")
	}
	warn := func(err error) { c.env.Events.Report(trace.Warning, err) }
	matches, err := chat.Search(c.env.Paths.Chats(), query, c.env.Unhold, warn)
	if err != nil {
		return err
	}
	found := []json.RawMessage{}
	var rows [][]string
	for _, match := range matches {
		object := rawjson.Members(gjson.ParseBytes(rawjson.Encode(match.Chat)))
		object.Set("line", string(rawjson.Encode(match.Line)))
		found = append(found, json.RawMessage(object.String()))
		rows = append(rows, chatRow(match.Chat, match.Line))
	}
	switch {
	case asJSON:
		c.printJSON(found)
	case len(rows) == 0:
		c.env.Events.Sayf(trace.Note, "no chat holds all of those words")
	default:
		c.terminal.Screen.Table(rows)
	}
	return nil
}

func (c *invocation) exportChat(args []string, format string) error {
	saved, err := c.savedChat(args)
	if err != nil {
		return err
	}
	switch format {
	case "json":
		c.printJSON(saved)
	case "markdown", "md":
		c.terminal.Screen.Print("%s", saved.Markdown())
	default:
		return fault.Usage(fmt.Errorf("unknown format %q", format), "use markdown or json")
	}
	return nil
}

func (c *invocation) printJSON(v any) {
	c.terminal.Screen.Print("%s", rawjson.Indent(rawjson.Encode(v)))
}
