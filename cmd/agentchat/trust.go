package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/config"
)

func trustCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	return &cobra.Command{
		Use:   "trust",
		Short: "Trust this folder's .env, .mcp.json, instructions and skills",
		Long: `Trust this folder's .env and .mcp.json as they are now, and its instructions and skills.

A trusted .env may send your key to its base URL, and a trusted .mcp.json starts its servers.
When one of those changes, it needs trust again. An edit to an AGENTS.md or a skill does not.`,
		Example: "  cat .mcp.json && agentchat trust",
		Args:    cobra.NoArgs,
		RunE: c.runE(func(context.Context, []string) error {
			if err := c.env.Folder.CheckServers(); err != nil {
				return err
			}
			found := false
			for _, name := range []string{config.DotEnv, config.DotMCP} {
				if c.env.Folder.Text(name) == nil {
					continue
				}
				if err := c.env.Folder.Trust(name); err != nil {
					return err
				}
				found = true
				c.terminal.Screen.Print("trusted %s in %s", name, c.env.Folder.Dir)
			}
			if names := c.env.Project().WithSubfolders().Names(); len(names) > 0 {
				if err := c.env.Folder.TrustInstructions(); err != nil {
					return err
				}
				found = true
				c.terminal.Screen.Print("trusted %s in %s", strings.Join(names, ", "), c.env.Folder.Dir)
			}
			if !found {
				const none = "%s has neither .env nor .mcp.json, and no instructions, so there is nothing to trust"
				c.terminal.Screen.Print(none, c.env.Folder.Dir)
			}
			return nil
		}),
	}
}

// configuredCommand tells the Makefile whether a model is set, so that it need not know where settings come from.
func configuredCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	return &cobra.Command{
		Use: "configured", Hidden: true, Args: cobra.NoArgs,
		RunE: c.runE(func(context.Context, []string) error {
			settings, err := config.Resolve(config.Model{}, "", c.env.Folder, c.env.File)
			if err == nil && settings.Model.BaseURL == "" {
				return agent.ErrReported
			}
			return err
		}),
	}
}
