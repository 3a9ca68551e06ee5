package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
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
		var medians [2]float64
		for side, rows := range samples {
			var column []float64
			for _, row := range rows {
				column = append(column, row[i])
			}
			medians[side] = median(column)
		}
		fmt.Printf("| %s | %.2f | %.2f | %.1f |\n", name, medians[0], medians[1], medians[1]/medians[0])
	}
	return nil
}

// measure starts the server and returns a figure for each of measures.
func (c contender) measure(ctx context.Context, root string, matches int) ([]float64, error) {
	cmd := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	began := time.Now()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	s := &stdio{in: in, out: bufio.NewReaderSize(out, 1<<20)}
	s.ask("initialize", object{
		"protocolVersion": "2025-06-18",
		"capabilities":    object{},
		"clientInfo":      object{"name": "bench", "version": "1"},
	})
	s.send(object{"method": "notifications/initialized"})
	s.ask("tools/list", object{})
	started := milliseconds(time.Since(began))
	idle, idleErr := memory(ctx, cmd.Process.Pid)
	small := s.time(200, c.readTool, object{"path": filepath.Join(root, "small.ts")}, smallLines)
	large := s.time(15, c.readTool, object{"path": filepath.Join(root, "large.ts")}, largeLines)
	search := s.time(1, "search_files", c.searchArgs, matches)
	busy, busyErr := memory(ctx, cmd.Process.Pid)
	err := errors.Join(s.err, idleErr, busyErr, in.Close(), cmd.Wait())
	return []float64{started, idle, small, large, search, busy}, err
}

// stdio is a bare client. After its first error it does nothing.
type stdio struct {
	in  io.Writer
	out *bufio.Reader
	id  int
	err error
}

func (s *stdio) send(message object) {
	message["jsonrpc"] = "2.0"
	if s.err == nil {
		s.err = json.NewEncoder(s.in).Encode(message)
	}
}

func (s *stdio) ask(method string, params object) (answer []byte) {
	s.id++
	s.send(object{"id": s.id, "method": method, "params": params})
	if s.err == nil {
		answer, s.err = s.out.ReadBytes('\n')
	}
	return answer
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

// memory returns a process's resident size in MiB.
func memory(ctx context.Context, pid int) (float64, error) {
	output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	return kib / 1024, err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
