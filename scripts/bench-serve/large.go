package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// The most that a large result may take, in direct calls.
const (
	allowedWhole  = 5
	allowedMasked = 10
)

// prose returns 1 MB with what slows a guard: numbers, hyphens, and words that begin the scan's phrases.
func prose() string {
	const paragraph = "A new survey of the river began in 1987, when 42 volunteers counted herons along the " +
		"well-known eastern bank. They would send their notes to the museum, where a clerk copied them out.\n"
	return strings.Repeat(paragraph, 1<<20/len(paragraph))
}

// large prints the rows for a result that is passed whole.
func (r rig) large(ctx context.Context, rounds int) error {
	file := filepath.Join(r.dir, "servers", "prose.json")
	text := prose()
	spec := object{"name": "prose", "tools": echoTools, "result": text}
	if err := store.Write(file, rawjson.Encode(spec)); err != nil {
		return err
	}
	stub := []string{filepath.Join(r.dir, "stub"), file}
	whole := append(r.gateway(stub), "--result-budget", "0")
	sides := [][]string{stub, r.proxy(stub), whole, slices.Concat(whole, []string{"--mask"})}
	var samples [][]float64
	for range rounds {
		var times []float64
		for _, words := range sides {
			took, err := r.timeLarge(ctx, words, text)
			if err != nil {
				return err
			}
			times = append(times, took)
		}
		samples = append(samples, times)
	}
	direct := medianAt(samples, 0)
	proxy := medianAt(samples, 1)
	plain := medianAt(samples, 2)
	masked := medianAt(samples, 3)
	fmt.Printf("| Result of 1 MB, passed whole, ms | %.1f | %.1f | %.1f |\n", direct, proxy, plain)
	fmt.Printf("| The same with `--mask`, ms | | | %.1f |\n\n", masked)
	printRatio("1 MB", plain/direct, "a direct call", allowedWhole)
	printRatio("1 MB with --mask", masked/direct, "a direct call", allowedMasked)
	return nil
}

// timeLarge returns the median time until the client has decoded a result, which must end with text.
func (r rig) timeLarge(ctx context.Context, words []string, text string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, stdioLimit)
	defer cancel()
	s, err := launch(r.command(ctx, words))
	if err != nil {
		return 0, err
	}
	var times []float64
	for range 7 {
		began := time.Now()
		answer := s.ask("tools/call", object{"name": "echo", "arguments": object{"value": "call"}})
		var reply struct {
			Result struct{ Content []struct{ Text string } }
		}
		err := json.Unmarshal(answer, &reply)
		times = append(times, milliseconds(time.Since(began)))
		if blocks := reply.Result.Content; err != nil || len(blocks) != 1 || !strings.HasSuffix(blocks[0].Text, text) {
			return 0, errors.Join(fmt.Errorf("the result is not whole: %.300s", answer), s.close())
		}
	}
	return median(times), s.close()
}
