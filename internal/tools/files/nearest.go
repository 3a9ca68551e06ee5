package files

import (
	"fmt"
	"strings"

	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
)

const (
	maxNearLines = 30
	gramSize     = 4 // bytes
)

// A missError says that text lacks old.
type missError struct{ text, old string }

func (*missError) Error() string { return "old was not found" }

// advice shows what is most like old. Keys are hidden before the search, so that it tells nothing about them.
func (m *missError) advice(keys redact.Fingerprints) string {
	lines := strings.Split(withLF(string(keys.Hide([]byte(m.text)))), "\n")
	old := strings.Trim(withLF(m.old), "\n")
	size := min(strings.Count(old, "\n")+1, len(lines))
	start, found := nearest(lines, old, size)
	if !found {
		return "; nothing is like it, so read the file again"
	}
	var shown []string
	for _, line := range lines[start : start+min(size, maxNearLines)] {
		shown = append(shown, excerpt(line, max(strings.Index(line, textutil.Clip(strings.TrimSpace(old), 12)), 0)))
	}
	if size > maxNearLines {
		shown = append(shown, "…")
	}
	return fmt.Sprintf(". The nearest text is at line %d; copy it with its exact indentation:\n%s",
		start+1, strings.Join(shown, "\n"))
}

// nearest returns the start of the size lines that share the most short runs of bytes with old, and the fewest others.
// It slides a window over the lines, so it takes linear time.
func nearest(lines []string, old string, size int) (start int, found bool) {
	type tally struct{ wanted, held int }
	tallies := map[string]*tally{}
	wanted := 0
	for line := range strings.Lines(old) {
		eachGram(line, func(gram string) {
			if tallies[gram] == nil {
				tallies[gram] = &tally{}
			}
			tallies[gram].wanted++
			wanted++
		})
	}
	var shared, held, bestShared, bestHeld int
	count := func(line string, step int) {
		eachGram(line, func(gram string) {
			held += step
			if t := tallies[gram]; t != nil {
				shared += min(t.held+step, t.wanted) - min(t.held, t.wanted)
				t.held += step
			}
		})
	}
	for i, line := range lines {
		count(line, 1)
		if i >= size {
			count(lines[i-size], -1)
		}
		if i >= size-1 && (shared > bestShared || shared == bestShared && held < bestHeld) {
			start = i - size + 1
			bestShared = shared
			bestHeld = held
		}
	}
	return start, 4*bestShared > wanted
}

// eachGram leaves out the indentation, which is what a model most often gets wrong.
func eachGram(line string, visit func(string)) {
	line = strings.TrimSpace(line)
	if line != "" && len(line) < gramSize {
		visit(line)
	}
	for i := 0; i+gramSize <= len(line); i++ {
		visit(line[i : i+gramSize])
	}
}
