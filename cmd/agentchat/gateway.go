package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"agentchat/internal/front/gateway"
	"agentchat/internal/mcpserve"
)

func gatewayCommand(s streams) *cobra.Command {
	// Stdin and stdout are the protocol's, so the terminal gets neither.
	c := &invocation{streams: streams{in: strings.NewReader(""), out: s.err, err: s.err}}
	var listen serveFlags
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve all your servers as one, with the guard and the budget, to any MCP host",
		Example: `  agentchat gateway
  agentchat gateway --mcp-config servers.json --mask
  agentchat gateway --http 8080 --token-file tokens.txt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			given := func(flag string) bool { return flag != "root" && cmd.Flags().Changed(flag) } // not serve-mcp's
			if err := listen.check(given); err != nil {
				return err
			}
			return c.run(cmd.Context(), func(ctx context.Context) error { return c.gateway(ctx, listen, s.in, s.out) })
		},
	}
	flags := cmd.Flags()
	listen.httpFlags(flags)
	flags.BoolVar(&c.output.Trace, "trace", false, "print every step on stderr")
	serverFlags(flags, &c.options)
	guardFlags(flags, &c.options)
	c.budgetFlags(flags)
	for _, name := range []string{"allow-sampling", "strict", "fail-on-refusal"} {
		_ = flags.MarkHidden(name) // they mean nothing here, but a script may give a chat the same flags
	}
	return cmd
}

func (c *invocation) gateway(ctx context.Context, listen serveFlags, in io.Reader, out io.Writer) (err error) {
	var endpoint *mcpserve.Endpoint
	if listen.http != "" {
		endpoint, err = listen.listen(true)
		if err != nil {
			return err
		}
	}
	// A host that has gone must not end the process before it has stopped the servers and removed held results.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	defer signal.Stop(broken)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	host, relay, err := gateway.Start(ctx, c.env, c.options)
	if err != nil {
		return err
	}
	defer host.Close()
	if endpoint == nil {
		return relay.Serve(ctx, in, out)
	}
	if listen.tokenFile != "" {
		tokens := &tokenFile{path: listen.tokenFile, set: endpoint.SetTokens, events: c.env.Events}
		go tokens.follow(ctx)
	}
	fmt.Fprintln(c.streams.err, "serving MCP at", endpoint.URL())
	return relay.ServeOn(ctx, endpoint)
}
