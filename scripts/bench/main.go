// Bench measures agentchat beside a bare Go client and its peers, or scores its tool search. See docs/performance.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

type options struct {
	catalogs, queries, peers    []string
	servers                     []string // the commands of real ones
	stub                        string
	runs, among, turns          int
	quick, misses, rewind, bill bool
}

func main() {
	var o options
	list := func(into *[]string) func(string) error {
		return func(value string) error {
			*into = append(*into, value)
			return nil
		}
	}
	flag.Func("catalog", "use the tools in this `PATH`, a JSON file or a folder of them; repeatable", list(&o.catalogs))
	flag.Func("queries", "score the tool search on this `FILE` of JSON lines, and time nothing; repeatable",
		list(&o.queries))
	peers := strings.Join(peerNames(), " or ")
	flag.Func("peer", "also measure the "+peers+" at this `PATH`; repeatable; those on PATH are found", list(&o.peers))
	flag.Func("server", "time only the start, with the real server of this `COMMAND`; repeatable", list(&o.servers))
	flag.StringVar(&o.stub, "stub", "",
		"the `COMMAND` of another stub server; it is given a JSON file of its name and tools")
	flag.IntVar(&o.runs, "runs", 15, "how often each program runs the short scenes")
	flag.BoolVar(&o.quick, "quick", false, "leave out the large scenes, the bill and saving")
	flag.BoolVar(&o.bill, "bill", false, "measure only what a chat costs at a provider with a prompt cache")
	flag.IntVar(&o.turns, "turns", len(chatMessages), "how long the bill's chat is")
	flag.BoolVar(&o.rewind, "rewind", false, "measure only what saving a folder costs; needs git")
	flag.BoolVar(&o.misses, "misses", false, "with -queries, print each one that is missed")
	flag.IntVar(&o.among, "among", 0,
		"with -queries, put each one-tool request to servers drawn at random until they have `N` tools")
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(o options, args []string) error {
	catalog, err := readCatalogs(o.catalogs)
	switch {
	case err != nil:
		return err
	case len(o.queries) > 0 && catalog == nil:
		return errors.New("-queries needs -catalog")
	case o.among < 0:
		return errors.New("-among needs a number of tools from 1 up")
	case o.turns < 1 || o.turns > len(chatMessages):
		return fmt.Errorf("-turns needs a number from 1 to %d", len(chatMessages))
	case o.bill && (o.rewind || o.servers != nil):
		return errors.New("-bill runs alone; leave out -rewind and -server")
	case len(o.queries) > 0:
		for _, path := range o.queries {
			if err := evaluate(catalog, path, o); err != nil {
				return err
			}
		}
		return nil
	case len(args) != 1 || o.runs < 1:
		return errors.New("usage: go run ./scripts/bench [FLAGS] BINARY, with -runs from 1 up; -h lists the flags")
	}
	if !o.rewind {
		err = compare(o, args[0], catalog)
	}
	if err != nil || !o.rewind && (o.quick || o.bill || o.servers != nil) {
		return err
	}
	binary, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	return timeRewind(binary)
}
