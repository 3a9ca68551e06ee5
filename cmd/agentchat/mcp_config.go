package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/trace"
)

func addCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	var entry struct {
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitempty"`
		Env     map[string]string `json:"env,omitempty"`
		URL     string            `json:"url,omitempty"`
		Headers map[string]string `json:"headers,omitempty"`
	}
	var file string
	var variables []string
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use: "add NAME COMMAND|URL", Short: "Add a server to your config file", Args: cobra.MinimumNArgs(2),
		Example: `  agentchat mcp add files "agentchat serve-mcp --root ."
  agentchat mcp add git --env GIT_PAGER=cat -- uvx mcp-server-git
  agentchat mcp add tracker https://example.com/mcp --header 'Authorization: Bearer ${TRACKER_TOKEN}'`,
		RunE: c.runE(func(_ context.Context, args []string) error {
			spec, err := serverspec.FromWords(args[1:])
			if len(args) == 2 && cmd.ArgsLenAtDash() < 0 {
				spec, err = serverspec.Parse(args[1])
			}
			const hint = "see `agentchat mcp add --help`"
			if err != nil {
				return fault.Usage(err, hint)
			}
			if strings.TrimSpace(args[0]) == "" {
				return fault.Usage(errors.New("the name is empty"), hint)
			}
			if spec.URL != "" && len(variables) > 0 {
				return fault.Usage(errors.New("--env is for a command, not a URL"), "use --header")
			}
			if spec.URL == "" && len(entry.Headers) > 0 {
				return fault.Usage(errors.New("--header is for a URL, not a command"), "use --env")
			}
			entry.URL = spec.URL
			if spec.URL == "" {
				for _, variable := range variables {
					name, value, found := strings.Cut(variable, "=")
					spec.Env[name] = value
					if !found { // passed on from the environment of each run
						spec.Env[name] = "${" + name + "}"
					}
				}
				entry.Command = spec.Command[0]
				entry.Args = spec.Command[1:]
				entry.Env = spec.Env
			}
			file = cmp.Or(file, c.env.File.Path)
			if err := c.env.File.AddServer(file, args[0], entry); err != nil {
				return err
			}
			c.terminal.Screen.Print("added %s to %s", args[0], file)
			c.warnOfMissingCommand(spec)
			return nil
		}),
	}
	cmd.Flags().VarP(list{&variables}, "env", "e",
		"set the server's variable `KEY=VALUE`; KEY alone passes yours on")
	cmd.Flags().Var(headers{&entry.Headers}, "header", "send a header to the URL")
	cmd.Flags().StringVar(&file, "mcp-config", "", "change `FILE` in place of your config file")
	return cmd
}

// warnOfMissingCommand does not refuse, since a script may add a server before it installs the program.
func (c *invocation) warnOfMissingCommand(spec serverspec.Spec) {
	command, _ := serverspec.WithoutCmd(spec.Command)
	// A variable, ~ and the entry's own PATH are only settled when the server starts.
	if len(command) == 0 || strings.ContainsAny(command[0], "${~") || spec.Env["PATH"] != "" {
		return
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		c.env.Events(trace.Event{
			Type: trace.Warning,
			Text: fmt.Sprintf("there is no program %q to run, so this server will not start", command[0]),
			Hint: "install it, or remove the entry with `agentchat mcp remove` and add it with the full path",
		})
	}
}

func removeCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	var file string
	cmd := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a server from your config file",
		Args:    cobra.ExactArgs(1),
		Example: "  agentchat mcp remove files",
		RunE: c.runE(func(_ context.Context, args []string) error {
			file = cmp.Or(file, c.env.File.Path)
			if err := c.env.File.RemoveServer(file, args[0]); err != nil {
				return err
			}
			c.terminal.Screen.Print("removed %s from %s", args[0], file)
			return nil
		}),
	}
	cmd.Flags().StringVar(&file, "mcp-config", "", "change `FILE` in place of your config file")
	return cmd
}

func loginCommand(s streams) *cobra.Command {
	return onRemote(s, &cobra.Command{
		Use: "login [NAME|URL]", Short: "Sign in to a remote server with OAuth",
		Example: "  agentchat mcp login tracker\n  agentchat mcp login https://example.com/mcp",
	}, func(ctx context.Context, c *invocation, host *agent.Host, spec serverspec.Spec) error {
		if err := host.Servers.Login(ctx, spec); err != nil {
			return err
		}
		c.terminal.Screen.Print("signed in to %s", spec.Label())
		return nil
	})
}

func logoutCommand(s streams) *cobra.Command {
	return onRemote(s, &cobra.Command{
		Use: "logout [NAME|URL]", Short: "Revoke and forget a remote server's tokens",
		Example: "  agentchat mcp logout tracker",
	}, func(ctx context.Context, c *invocation, host *agent.Host, spec serverspec.Spec) error {
		had, err := host.Servers.Logout(ctx, spec)
		if err != nil {
			return err
		}
		if had {
			c.terminal.Screen.Print("signed out of %s", spec.Label())
		} else {
			c.terminal.Screen.Print("you were not signed in to %s", spec.Label())
		}
		return nil
	})
}

// A remoteWork is a command about one remote server.
type remoteWork func(context.Context, *invocation, *agent.Host, serverspec.Spec) error

// onRemote has cmd run work on the one remote server that its argument or its flags name.
func onRemote(s streams, cmd *cobra.Command, work remoteWork) *cobra.Command {
	c := &invocation{streams: s}
	serverFlags(cmd.Flags(), &c.options)
	var clientID string
	cmd.Flags().StringVar(&clientID, "client-id", "", "use the OAuth client `ID` in place of registering one")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = c.runE(func(ctx context.Context, args []string) error {
		c.preferNamedServers()
		host, err := agent.NewHost(c.env, c.options)
		if err != nil {
			return err
		}
		defer host.Close()
		spec, err := c.remoteServer(ctx, strings.Join(args, ""))
		if err != nil {
			return err
		}
		spec.OAuth.ClientID = cmp.Or(clientID, spec.OAuth.ClientID)
		return work(ctx, c, host, spec)
	})
	return cmd
}

// remoteServer returns the remote server with this name or URL or, if name is "", the only one.
func (c *invocation) remoteServer(ctx context.Context, name string) (serverspec.Spec, error) {
	servers, err := c.env.Servers(ctx, c.options.Servers)
	if err != nil {
		return serverspec.Spec{}, err
	}
	var matches []serverspec.Spec
	for _, server := range servers {
		named := name == "" || name == server.Spec.Name || name == server.Spec.URL
		if server.Spec.URL != "" && named {
			matches = append(matches, server.Spec)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	given, err := serverspec.Parse(name)
	if len(matches) == 0 && err == nil && given.URL != "" {
		return given, nil
	}
	err = fmt.Errorf("%d remote servers match", len(matches))
	return serverspec.Spec{}, fault.Usage(err, "give the URL, or a name from `agentchat mcp list`")
}
