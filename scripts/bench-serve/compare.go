package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// A contender is a server, and its own way to ask for the same work.
type contender struct {
	command    []string
	readTool   string
	searchArgs object
}

var measures = []string{
	"Start to tool list (ms)",
	"Memory once started (MiB)",
	"Read 4 KB (ms)",
	"Read 1 MB (ms)",
	"Search the tree (ms)",
	"Memory after all that (MiB)",
}

// compare alternates the servers, so that other load on the machine falls on both.
func compare(ctx context.Context, ours, peer contender, root string, matches, rounds int) error {
	var samples [2][][]float64
	for round := range rounds + 1 {
		for side, c := range []contender{ours, peer} {
			figures, err := c.measure(ctx, root, matches)
			if err != nil {
				return fmt.Errorf("%s: %w", c.command[0], err)
			}
			if round > 0 { // the first warms the disk cache
				samples[side] = append(samples[side], figures)
			}
		}
	}
	fmt.Printf("| Median of %d | serve-mcp | server-filesystem %s | Ratio |\n|---|---|---|---|\n", rounds, peerVersion)
	for i, name := range measures {
		own := medianAt(samples[0], i)
		other := medianAt(samples[1], i)
		fmt.Printf("| %s | %.2f | %.2f | %.1f |\n", name, own, other, other/own)
	}
	return nil
}

// measure starts the server and returns a figure for each of measures.
func (c contender) measure(ctx context.Context, root string, matches int) ([]float64, error) {
	cmd := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	began := time.Now()
	s, err := launch(cmd)
	if err != nil {
		return nil, err
	}
	s.ask("tools/list", object{})
	started := milliseconds(time.Since(began))
	idle, idleErr := memory(ctx, cmd.Process.Pid)
	small := s.time(200, c.readTool, object{"path": filepath.Join(root, "small.ts")}, smallLines)
	large := s.time(15, c.readTool, object{"path": filepath.Join(root, "large.ts")}, largeLines)
	search := s.time(1, "search_files", c.searchArgs, matches)
	busy, busyErr := memory(ctx, cmd.Process.Pid)
	err = errors.Join(idleErr, busyErr, s.close())
	return []float64{started, idle, small, large, search, busy}, err
}

// time returns the median time of a call, each of whose answers must hold the marker want times.
func (s *stdio) time(calls int, tool string, args object, want int) float64 {
	var times []float64
	for range calls {
		began := time.Now()
		answer := s.ask("tools/call", object{"name": tool, "arguments": args})
		times = append(times, milliseconds(time.Since(began)))
		if s.err == nil {
			s.err = check(answer, want)
		}
	}
	return median(times)
}

func check(answer []byte, want int) error {
	if got := strings.Count(gjson.GetBytes(answer, "result.content.0.text").Str, marker); got != want {
		return fmt.Errorf("an answer has %d of %d lines: %.300s", got, want, answer)
	}
	return nil
}
