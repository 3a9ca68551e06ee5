// Proxy is the least that a gateway can be: mcp-go's server joined to its client, with no guard and no log.
// Usage: proxy COMMAND [ARG...], which starts a server on stdio.
package main

import (
	"context"
	"log"
	"os"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: proxy COMMAND [ARG...]")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, command string, args []string) error {
	upstream, err := client.NewStdioMCPClient(command, nil, args...)
	if err != nil {
		return err
	}
	defer upstream.Close()
	if _, err := upstream.Initialize(ctx, mcp.InitializeRequest{}); err != nil {
		return err
	}
	listed, err := upstream.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return err
	}
	front := server.NewMCPServer("proxy", "1")
	for _, tool := range listed.Tools {
		front.AddTool(tool, upstream.CallTool)
	}
	return server.ServeStdio(front)
}
