// Command bench-serve measures serve-mcp --root beside npm's filesystem server, and the gateway beside a bare proxy,
// each on stdio and then under HTTP load. It needs ps and pgrep, and for serve-mcp node and npm.
// Run it from the repository's root:
//
//	go run ./scripts/bench-serve [-only gateway] bin/agentchat
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"
)

type options struct {
	only, catalog          string
	rounds, files, clients int
	callers, calls         int
	length                 time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "measure one `PART` alone: serve-mcp or gateway")
	flag.IntVar(&o.rounds, "rounds", 7, "how many times each server is started and measured")
	flag.IntVar(&o.files, "files", 100_000, "serve-mcp: how many files the tree has")
	flag.IntVar(&o.clients, "clients", 50, "serve-mcp: how many HTTP clients call at once")
	flag.DurationVar(&o.length, "load", time.Minute, "serve-mcp: how long they call; 0 skips it")
	flag.StringVar(&o.catalog, "catalog", "", "gateway: a `DIR` of JSON files, each one server's list of tools")
	flag.IntVar(&o.callers, "callers", 100, "gateway: how many HTTP clients call at once")
	flag.IntVar(&o.calls, "calls", 100_000, "gateway: how many calls they make in all; 0 skips it")
	flag.Parse()
	if flag.NArg() != 1 || !o.valid() {
		fmt.Fprintln(os.Stderr, "usage: bench-serve [flags] BINARY")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := run(flag.Arg(0), o); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (o options) valid() bool {
	known := slices.Contains([]string{"", "serve-mcp", "gateway"}, o.only)
	return known && min(o.rounds, o.files, o.callers) >= 1 && o.calls >= 0
}

func run(binary string, o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	switch o.only {
	case "serve-mcp":
		return benchServe(ctx, binary, o)
	case "gateway":
		return benchGateway(ctx, binary, o)
	}
	if err := benchServe(ctx, binary, o); err != nil {
		return err
	}
	fmt.Println()
	return benchGateway(ctx, binary, o)
}
