package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// isolatedVariable tells a run inside the network namespace where its helpers are built.
const isolatedVariable = "AGENTCHAT_BENCH_ISOLATED"

type scene struct {
	name     string
	servers  []server // for the stub to serve
	commands []string // of real servers
	steps    int
	large    bool // run three times at most, and without peers
	skills   int  // how many are installed

	onDemand bool // agentchat runs alone, since the others would start every server
}

func scenes(catalog []server) []scene {
	withEcho := func(servers []server) []server {
		servers[0].Tools = append(servers[0].Tools, json.RawMessage(echoTool))
		return servers
	}
	if catalog == nil {
		catalog = synthetic(6, 20)
	}
	count := 0
	one := withEcho(synthetic(1, 0))
	for _, s := range catalog {
		count += len(s.Tools)
	}
	return []scene{
		{name: "no server"},
		{name: "no server, 50 skills", skills: 50},
		{name: "1 server, 50 steps", servers: one, steps: 50},
		{name: fmt.Sprintf("%d servers, %d tools", len(catalog), count), servers: catalog},
		onDemandScene(catalog, len(catalog), false),
		onDemandScene(catalog, 50, false),
		onDemandScene(catalog, 500, true),
		{name: "1 server, 200 steps", servers: one, steps: 200, large: true},
		{name: "1 server, 2,000 steps", servers: one, steps: 2000, large: true},
		{name: "2 servers, 500 tools, 20 steps", servers: withEcho(synthetic(2, 250)), steps: 20, large: true},
		{name: "20 servers, 5,000 tools, 20 steps", servers: withEcho(synthetic(20, 250)), steps: 20, large: true},
	}
}

func realScenes(commands []string) []scene {
	name := fmt.Sprintf("%d real servers", len(commands))
	return []scene{
		{name: name, commands: commands},
		{name: name + " on demand", commands: commands, onDemand: true},
	}
}

// onDemandScene repeats the catalogue until it has count servers.
func onDemandScene(catalog []server, count int, large bool) scene {
	s := scene{onDemand: true, large: large}
	tools := 0
	for i := range count {
		next := catalog[i%len(catalog)]
		next.Name += strconv.Itoa(i)
		s.servers = append(s.servers, next)
		tools += len(next.Tools)
	}
	s.name = fmt.Sprintf("%d servers on demand, %d tools", count, tools)
	return s
}

// compare runs every scene with the floor, the binary and the peers.
func compare(o options, binary string, catalog []server) (err error) {
	binary, err = locate(binary)
	if err != nil {
		return err
	}
	peers, err := findPeers(o.peers)
	if err != nil {
		return err
	}
	dir := os.Getenv(isolatedVariable)
	if dir == "" {
		dir, err = os.MkdirTemp("", "agentchat-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := buildHelpers(dir); err != nil {
			return err
		}
		if len(peers) > 0 && canIsolate() {
			return runVisibly(isolated(os.Args...), isolatedVariable+"="+dir)
		}
		if len(peers) > 0 {
			fmt.Fprintln(os.Stderr, "warning: peers are left out, "+
				"since `unshare -rn` and `ip` could not give them a network of loopback alone")
			peers = nil
		}
	}
	ours := agentchat(binary)
	if !o.bill {
		if err := playScenes(o, dir, ours, peers, catalog); err != nil || o.servers != nil {
			return err
		}
	}
	if o.bill || !o.quick {
		programs := append([]program{ours, sendingEveryTool(ours)}, peers...)
		err := printBills(filepath.Join(dir, "bill"), []string{filepath.Join(dir, "stub")}, programs, catalog, o.turns)
		if err != nil || o.bill {
			return err
		}
	}
	if catalog != nil {
		if err := timeSearch("real", repeated(catalog, 5000)); err != nil {
			return err
		}
	}
	return timeSearch("synthetic", synthetic(20, 250))
}

func buildHelpers(dir string) error {
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w", "-o", dir,
		"agentchat/scripts/bench/floor", "agentchat/scripts/bench/stub")
	if err := runVisibly(build, "CGO_ENABLED=0"); err != nil {
		return fmt.Errorf("cannot build the floor and the stub; run this in the source folder: %w", err)
	}
	return nil
}

// playScenes prints the table of results. dir holds the helpers.
func playScenes(o options, dir string, ours program, peers []program, catalog []server) error {
	stub := strings.Fields(o.stub)
	if len(stub) == 0 {
		stub = []string{filepath.Join(dir, "stub")}
	}
	fmt.Println("| Scene | Program | Start, ms | Step, ms | Peak, MiB | Own, MiB | First request, KB |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|")
	chosen := scenes(catalog)
	if o.servers != nil {
		chosen = realScenes(o.servers)
	}
	for i, s := range chosen {
		if s.large && o.quick {
			continue
		}
		programs := []program{floor(filepath.Join(dir, "floor")), ours}
		runs := min(o.runs, 3)
		if !s.large {
			programs = append(programs, peers...)
			runs = o.runs
		}
		if s.onDemand {
			programs = []program{ours}
		}
		hasServers := len(s.servers)+len(s.commands) > 0
		programs = slices.DeleteFunc(programs, func(p program) bool { return p.billOnly || p.noMCP && hasServers })
		if err := s.play(filepath.Join(dir, strconv.Itoa(i)), stub, programs, runs); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	fmt.Println()
	return nil
}

func canIsolate() bool {
	err := isolated("true").Run()
	return err == nil
}

// isolated returns a command that runs in a new network namespace, with loopback alone.
func isolated(words ...string) *exec.Cmd {
	args := []string{"-rn", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
	return exec.Command("unshare", append(args, words...)...)
}

// runVisibly runs cmd with our stdout and stderr, and one more variable.
func runVisibly(cmd *exec.Cmd, variable string) error {
	cmd.Env = append(os.Environ(), variable)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// play runs the programs in turn, so that a busy moment hits them alike, and prints their medians.
// The first program is the floor, unless it is alone.
func (s scene) play(dir string, stub []string, programs []program, runs int) error {
	// The made-up words match synthetic tools and the others real ones, so that the budget is filled either way.
	prompt := "echo the list of files on the page " + newTextGenerator().words(6, " ")
	servers, err := stubCommands(dir, stub, s.servers)
	if err != nil {
		return err
	}
	j := job{prompt: prompt, servers: servers, onDemand: s.onDemand}
	for i, command := range s.commands {
		j.servers[fmt.Sprint("real", i)] = strings.Fields(command)
	}
	samples := make([][]sample, len(programs))
	failures := make([]error, len(programs))
	for run := range runs + 1 {
		for i, p := range programs {
			if failures[i] != nil {
				continue
			}
			j.home = filepath.Join(dir, p.name)
			if err := os.MkdirAll(j.home, 0o700); err != nil {
				return err
			}
			if run == 0 {
				if err := installSkills(j.home, s.skills); err != nil {
					return err
				}
			}
			got, err := measure(p, j, s.steps)
			failures[i] = err
			if err != nil && !slices.Contains(peerNames(), p.name) {
				return err
			}
			if run > 0 { // the first run makes the program's files
				samples[i] = append(samples[i], got)
			}
		}
	}
	s.printRows(programs, samples, failures)
	return nil
}

func (s scene) printRows(programs []program, samples [][]sample, failures []error) {
	for i, p := range programs {
		if failures[i] != nil {
			fmt.Fprintf(os.Stderr, "warning: %s: %v\n", s.name, failures[i])
			continue
		}
		got := medians(samples[i])
		base := medians(samples[0])
		if i == 0 {
			base = sample{}
		}
		fmt.Printf("| %s | %s | %s | %s | %s | %s | %.1f |\n", s.name, p.name,
			cell("%.1f", got.start, base.start), cell("%.2f", got.step, base.step),
			cell("%.1f", got.peak, 0), cell("%.1f", got.own, 0), got.kilobytes)
	}
}

func medians(samples []sample) sample {
	median := func(field func(sample) float64) float64 {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = field(s)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		start:     median(func(s sample) float64 { return s.start }),
		step:      median(func(s sample) float64 { return s.step }),
		peak:      median(func(s sample) float64 { return s.peak }),
		own:       median(func(s sample) float64 { return s.own }),
		kilobytes: median(func(s sample) float64 { return s.kilobytes }),
	}
}

// cell shows a figure, and how many times the floor's it is.
func cell(format string, value, base float64) string {
	switch {
	case value == 0:
		return ""
	case base == 0:
		return fmt.Sprintf(format, value)
	}
	return fmt.Sprintf(format+" (%.2f×)", value, value/base)
}
