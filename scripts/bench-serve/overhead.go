package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

const (
	allowedShort = 1.25 // times the bare proxy
	allowedLong  = 1
	stdioLimit   = time.Minute
)

// The rows of the table.
const (
	startRow = iota
	idleRow
	shortRow
	longRow
	busyRow
)

var overheadRows = []string{
	startRow: "Launch to first answered call, ms",
	idleRow:  "Memory once started, MiB",
	shortRow: "Call with a few bytes, ms",
	longRow:  "Call with 4 KB each way, ms",
	busyRow:  "Memory after all that, MiB",
}

// overhead calls a server directly, through the bare proxy and through the gateway.
// They take turns, so that other load on the machine falls on all.
func (r rig) overhead(ctx context.Context, echo []string, rounds int) error {
	var samples [3][][]float64
	for round := range rounds + 1 {
		for side, words := range [][]string{echo, r.proxy(echo), r.gateway(echo)} {
			figures, err := r.measureCalls(ctx, words)
			if err != nil {
				return fmt.Errorf("%s: %w", filepath.Base(words[0]), err)
			}
			if round > 0 { // the first makes the gateway's files
				samples[side] = append(samples[side], figures)
			}
		}
	}
	if _, err := os.Stat(filepath.Join(r.home(), "audit.jsonl")); err != nil {
		return fmt.Errorf("the figures would leave out the audit log: %w", err)
	}
	proxy := samples[1]
	gateway := samples[2]
	printOverhead(samples[0], proxy, gateway)
	if err := r.large(ctx, rounds); err != nil {
		return err
	}
	printRatio("A few bytes", medianAt(gateway, shortRow)/medianAt(proxy, shortRow), "the bare proxy", allowedShort)
	printRatio("4 KB", medianAt(gateway, longRow)/medianAt(proxy, longRow), "the bare proxy", allowedLong)
	return nil
}

func printOverhead(direct, proxy, gateway [][]float64) {
	fmt.Printf("| Median of %d | Direct | Bare proxy | Gateway |\n|---|--:|--:|--:|\n", len(direct))
	for row, name := range overheadRows {
		fmt.Printf("| %s | %.2f | %.2f | %.2f |\n",
			name, medianAt(direct, row), medianAt(proxy, row), medianAt(gateway, row))
	}
}

func printRatio(what string, ratio float64, base string, allowed float64) {
	fmt.Printf("%s: %.2f times %s. Target, at most %g: %s.\n", what, ratio, base, allowed, verdict(ratio <= allowed))
}

// measureCalls starts a server and returns a figure for each of overheadRows.
func (r rig) measureCalls(ctx context.Context, words []string) ([]float64, error) {
	ctx, cancel := context.WithTimeout(ctx, stdioLimit)
	defer cancel()
	cmd := r.command(ctx, words)
	began := time.Now()
	s, err := launch(cmd)
	if err != nil {
		return nil, err
	}
	s.ask("tools/list", object{})
	s.timeEcho(1, "")
	started := milliseconds(time.Since(began))
	idle, idleErr := memory(ctx, cmd.Process.Pid)
	short := s.timeEcho(1000, "")
	long := s.timeEcho(200, string(source(smallLines)))
	busy, busyErr := memory(ctx, cmd.Process.Pid)
	figures := []float64{startRow: started, idleRow: idle, shortRow: short, longRow: long, busyRow: busy}
	return figures, errors.Join(idleErr, busyErr, s.close())
}

// timeEcho returns the median time of a call. Each has its own value, so that no cache can answer it.
func (s *stdio) timeEcho(calls int, text string) float64 {
	var times []float64
	for range calls {
		value := text + "call" + strconv.Itoa(s.id)
		began := time.Now()
		answer := s.ask("tools/call", object{"name": "echo", "arguments": object{"value": value}})
		times = append(times, milliseconds(time.Since(began)))
		if s.err == nil {
			s.err = checkEcho(answer, s.id, value)
		}
	}
	return median(times)
}
