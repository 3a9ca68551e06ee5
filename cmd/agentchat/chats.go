package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentchat/internal/chat"
	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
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
	show := &cobra.Command{
		Use: "show [ID]", Short: "Print a chat; by default this folder's latest", Args: cobra.MaximumNArgs(1),
		Example: "  agentchat chats show\n  agentchat chats show k3x9p",
		RunE:    c.runE(func(_ context.Context, args []string) error { return c.exportChat(args, "markdown") }),
	}
	export := &cobra.Command{
		Use: "export [ID]", Short: "Print a chat as Markdown or JSON", Args: cobra.MaximumNArgs(1),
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
		Use: "rm ID...", Short: "Delete chats", Args: cobra.MinimumNArgs(1),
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
			}
			return nil
		}),
	}
	return group("chats", "List, show, export and delete saved chats",
		"  agentchat chats list\n  agentchat chats show k3x9p   # the start or the end of an id will do",
		list, show, export, remove)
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
	return chat.Read(c.env.Paths.Chats(), id)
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
		rows = append(rows, []string{saved.ID, saved.Updated.Format("2006-01-02 15:04"), saved.Title, saved.Folder})
	}
	c.terminal.Screen.Table(rows)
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
