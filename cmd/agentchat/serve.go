package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/config"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
	"agentchat/internal/tools/demo"
	"agentchat/internal/tools/files"
	"agentchat/internal/tools/offer"
	"agentchat/internal/tools/shell"
	"agentchat/internal/trace"
)

const serveTokenVariable = "AGENTCHAT_SERVE_TOKEN"

type serveFlags struct {
	kb, root, http, tokenFile, wireLog string
	readOnly, calculate, commands      bool

	hostKeys  redact.Fingerprints
	sensitive sensitive.Paths
}

func serveCommand(s streams) *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve-mcp",
		Short: "Serve the demo tools, or a folder, to any MCP host",
		Long: `Serve agentchat's own tools as an MCP server, on stdio or Streamable HTTP.

With no flags it serves getOrderStatus, createTicket and searchKnowledge, with
the help articles and the tickets as resources. With --root it serves the files
of one folder in their place, and nothing outside that folder can be reached,
unless --commands lets the host run shell commands there.`,
		Example: `  agentchat --mcp "agentchat serve-mcp"
  agentchat serve-mcp --root ~/project --read-only
  agentchat serve-mcp --kb ./help --calculate --http 8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd.Flags().Changed); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			return f.run(ctx, s)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.kb, "kb", "", "search the .md and .txt files in `DIR` in place of the built-in articles")
	flags.StringVar(&f.root, "root", "", "serve the files in `DIR` in place of the demo tools")
	flags.BoolVar(&f.readOnly, "read-only", false, "leave out write_file and edit_file")
	flags.BoolVar(&f.commands, "commands", false, "add run_command, which runs any shell command in the root")
	flags.BoolVar(&f.calculate, "calculate", false, "add the calculate tool")
	f.httpFlags(flags)
	flags.StringVar(&f.wireLog, "wire-log", "", "append the JSON-RPC of both directions to `FILE`")
	return cmd
}

func (f *serveFlags) httpFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.http, "http", "", "serve HTTP at `ADDR`/mcp in place of stdio; a port alone means loopback")
	tokenUsage := "require a bearer token from `FILE` (or set " + serveTokenVariable + ")"
	flags.StringVar(&f.tokenFile, "token-file", "", tokenUsage)
}

// check refuses flags that would be ignored, since their user expects a protection or a source that is missing.
func (f serveFlags) check(given func(flag string) bool) error {
	values := map[string]string{"kb": f.kb, "root": f.root, "http": f.http, "token-file": f.tokenFile}
	for flag, value := range values {
		if given(flag) && value == "" {
			return fault.Usage(fmt.Errorf("--%s is empty", flag), "give it a value, or leave it out")
		}
	}
	switch {
	case f.root != "" && f.kb != "":
		return fault.Usage(errors.New("--kb is for the demo tools, which --root replaces"), "run one server for each")
	case f.readOnly && f.root == "":
		return fault.Usage(errors.New("--read-only is for the file tools"), "add --root DIR")
	case f.commands && f.root == "":
		return fault.Usage(errors.New("--commands needs a folder to run them in"), "add --root DIR")
	case f.commands && f.readOnly:
		return fault.Usage(errors.New("--commands can write, which --read-only forbids"), "leave one of them out")
	case f.commands && f.http != "" && f.tokenFile == "" && os.Getenv(serveTokenVariable) == "":
		return fault.Usage(errors.New("--commands on HTTP would let every user of this machine run commands as you"),
			"add --token-file FILE")
	case f.tokenFile != "" && f.http == "":
		return fault.Usage(errors.New("--token-file is for HTTP"), "add --http ADDR")
	}
	return nil
}

// A toolset is what one server publishes.
type toolset interface {
	Tools() []*tools.Tool
	Offer() offer.Set
}

func (f serveFlags) run(ctx context.Context, s streams) error {
	paths, err := config.FindPaths()
	if err != nil {
		return err
	}
	f.hostKeys = redact.ParseFingerprints(os.Getenv(redact.FingerprintsVariable))
	_ = os.Unsetenv(redact.FingerprintsVariable) // commands have no use for it
	if f.root != "" {
		f.sensitive = sensitive.New(paths.Written()...)
		options := files.Options{ReadOnly: f.readOnly, Keys: f.hostKeys, Paths: f.sensitive}
		workspace, err := files.Open(f.root, options)
		if err != nil {
			return err
		}
		defer workspace.Close()
		if f.commands {
			return f.serve(ctx, s, workspace, workspace.ArrangingTools()...)
		}
		return f.serve(ctx, s, workspace)
	}
	demoTools, err := demo.New(demo.Options{KB: f.kb, Tickets: paths.Tickets()})
	if err != nil {
		return err
	}
	return f.serve(ctx, s, demoTools)
}

func (f serveFlags) serve(ctx context.Context, s streams, set toolset, more ...*tools.Tool) error {
	list := append(set.Tools(), more...)
	offers := []offer.Set{set.Offer()}
	if f.calculate {
		list = append(list, demo.Calculate())
	}
	if f.commands {
		// The settings only say which keys to keep from commands, and a sandbox closes them, so they may be unread.
		env, _ := agent.LoadEnv(version, func(trace.Event) {}, nil)
		env.Secrets.AddKey(os.Getenv("OPENAI_API_KEY"))
		commands := shell.New(f.root, env.Secrets, f.hostKeys, f.sensitive)
		defer commands.Close()
		list = append(list, commands.Tools()...)
		offers = append(offers, commands.Offer())
	}
	server := mcpserve.New(version, list, offers...)
	if f.wireLog != "" {
		log, err := agent.OpenWireLog(f.wireLog)
		if err != nil {
			return err
		}
		defer log.Close()
		server.LogTo(log)
	}
	if f.http == "" {
		return server.Serve(ctx, s.in, s.out)
	}
	endpoint, err := f.listen(false)
	if err != nil {
		return err
	}
	fmt.Fprintln(s.err, "serving MCP at", endpoint.URL())
	return server.ServeOn(ctx, endpoint)
}

// listen binds the address. With several, each line of the token file is a token.
// A token is never a flag's value, which other users could read in the process list.
func (f serveFlags) listen(several bool) (*mcpserve.Endpoint, error) {
	source := serveTokenVariable
	text := os.Getenv(serveTokenVariable)
	if f.tokenFile != "" {
		content, err := store.ReadText(f.tokenFile)
		if err != nil {
			return nil, fault.Usage(fmt.Errorf("cannot read the token: %w", err),
				"give --token-file a file that holds the token")
		}
		source = f.tokenFile
		text = string(content)
	} else if text == "" {
		return mcpserve.Listen(f.http)
	}
	if several {
		tokens, err := parseTokens(source, text)
		if err != nil {
			return nil, err
		}
		if len(tokens) > 0 {
			return mcpserve.Listen(f.http, tokens...)
		}
		text = "" // which is refused like any other bad token
	}
	token, err := parseToken(source, text)
	if err != nil {
		return nil, err
	}
	return mcpserve.Listen(f.http, token)
}

func parseToken(source, text string) (string, error) {
	token := strings.TrimSpace(text)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fault.Usage(fmt.Errorf("%s does not hold a token", source),
			"use one word of ASCII, such as the output of: openssl rand -hex 32")
	}
	return token, nil
}
