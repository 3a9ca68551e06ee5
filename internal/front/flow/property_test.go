package flow

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentchat/internal/tools"
)

// A graph is a random flow, and what the test knows of it without asking the package.
type graph struct {
	text   string
	calls  []string            // that a run with no failure makes
	needs  map[string][]string // the calls that must come first, direct or not
	writes map[string]bool
	undos  map[string]bool
}

func randomGraph(random *rand.Rand) graph {
	g := graph{needs: map[string][]string{}, writes: map[string]bool{}, undos: map[string]bool{}}
	var lines []string
	var covers [][]string // for each step, its calls and all before them; nil if it is skipped
	for i := range 3 + random.IntN(4) {
		id, writes, undo := fmt.Sprint("s", i), random.IntN(4) > 0, random.IntN(4) > 0
		line, calls, skipped := "- {id: "+id+", tool: "+map[bool]string{true: "put", false: "get"}[writes], []string{id}, false
		var needs, before []string
		for j := range i {
			if random.IntN(3) == 0 {
				needs, before, skipped = append(needs, fmt.Sprintf("steps.s%d", j)), append(before, covers[j]...), skipped || covers[j] == nil
			}
		}
		line += `, args: {after: "${{ [` + strings.Join(needs, ",") + `] }}"}`
		switch random.IntN(8) {
		case 0:
			line, skipped = line+", if: false", true
		case 1, 2:
			line, calls = line+", for_each: [x, y], parallel: 2", []string{id + "[0]", id + "[1]"}
		}
		if writes && undo {
			line += `, undo: {tool: drop, args: {of: "${{ result.made }}"}}`
		}
		if lines, covers = append(lines, line+"}"), append(covers, nil); !skipped {
			covers[i], g.calls = append(before, calls...), append(g.calls, calls...)
			for _, call := range calls {
				g.needs[call], g.writes[call], g.undos[call] = before, writes, writes && undo
			}
		}
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	g.text = "steps:\n" + strings.Join(lines, "\n")
	return g
}

// A trial runs a graph in which one call may fail, stops it at one point, and resumes it as a careful user would.
type trial struct {
	graph
	parallel int
	fails    string
	stop     int    // each call has two points: before its effect, and after
	how      string // "Ctrl-C", "kill" or "power cut"
}

func (c trial) run(t *testing.T) (points int) {
	w, f := newWorld(t), mustParse(t, c.text)
	var mu sync.Mutex
	var effects []string
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopped := func(ctx context.Context) bool {
		if points++; points == c.stop {
			if cancel(); c.how != "Ctrl-C" {
				w.journal.Close() // a dead process writes no more
			}
		}
		return ctx.Err() != nil
	}
	result := func(id string) string { return `{"made":"` + id + `"}` }
	w.answer = func(ctx context.Context, id string, args json.RawMessage) tools.Result {
		mu.Lock()
		defer mu.Unlock()
		if stopped(ctx) {
			return tools.Failf("cut off").WithOutcome(tools.Unknown)
		}
		if id == c.fails {
			return tools.Failf("no")
		}
		if of, isUndo := strings.CutPrefix(id, undoPrefix); isUndo && string(args) != `{"of":"`+of+`"}` {
			t.Errorf("%s got %s", id, args)
		}
		if c.writes[id] && !strings.Contains(*w.synced.Load(), `"started","call":"`+id+`"`) {
			t.Errorf("%s was sent before the journal had it on disk", id)
		}
		if effects = append(effects, id); stopped(ctx) {
			return tools.Failf("cut off").WithOutcome(tools.Unknown)
		}
		return tools.Result{Structured: []byte(result(id))}
	}
	_, err := w.start(ctx, f, false, Options{Parallel: c.parallel})
	if ctx.Err() != nil {
		if synced := w.synced.Load(); c.how == "power cut" && synced != nil {
			if err := os.Truncate(w.journal.path, int64(len(*synced))); err != nil {
				t.Fatal(err)
			}
		}
		options, before := Options{Parallel: c.parallel}, len(w.calls)
		_, err = w.start(t.Context(), f, true, options)
		if undecided := w.journal.inState(started); len(undecided) > 0 {
			if err == nil || len(w.calls) > before {
				t.Errorf("it went on past a write in doubt: %v", w.calls[before:])
			}
			for _, kept := range undecided {
				if slices.Contains(effects, kept.Call) {
					options.Skip = append(options.Skip, kept.Call+"="+result(kept.Call))
				} else {
					options.Rerun = append(options.Rerun, kept.Call)
				}
			}
			_, err = w.start(t.Context(), f, true, options)
		}
	}
	if wrong := c.judge(effects, err); wrong != "" {
		t.Fatalf("%s\n%s\nparallel %d, %q fails, stop %d by %s\neffects %v\nerror %v", wrong, c.text, c.parallel, c.fails, c.stop, c.how, effects, err)
	}
	return points
}

func (c trial) judge(effects []string, err error) (wrong string) {
	var due, undone []string
	for i, id := range effects {
		of, isUndo := strings.CutPrefix(id, undoPrefix)
		switch {
		case (isUndo || c.writes[id]) && slices.Contains(effects[:i], id):
			return id + " was repeated"
		case isUndo && slices.ContainsFunc(undone, func(earlier string) bool { return slices.Contains(c.needs[of], earlier) }):
			return of + " was undone after something that it needs"
		case isUndo:
			undone = append(undone, of)
		case undone != nil:
			return id + " ran after an undo"
		case !slices.Contains(c.calls, id):
			return id + " should have been skipped"
		case slices.ContainsFunc(c.needs[id], func(need string) bool { return !slices.Contains(effects[:i], need) }):
			return id + " ran too early"
		case c.undos[id] && c.fails != "":
			due = append(due, id)
		}
	}
	if slices.Reverse(due); c.parallel > 1 { // calls that overlap have no order
		slices.Sort(due)
		slices.Sort(undone)
	}
	switch {
	case !slices.Equal(due, undone):
		return fmt.Sprintf("undone %v, want %v", undone, due)
	case (err != nil) != (c.fails != ""):
		return "the outcome is wrong"
	case err == nil && slices.ContainsFunc(c.calls, func(id string) bool { return !slices.Contains(effects, id) }):
		return "a call is missing"
	}
	return ""
}

var seeds = flag.Uint64("seeds", 6, "how many random graphs to try")

func TestAFailureOrAStopAtEveryPoint(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := randomGraph(rand.New(rand.NewPCG(seed, 0)))
			for _, fails := range append([]string{""}, g.calls...) {
				c := trial{graph: g, parallel: 1 + 3*int(seed%2), fails: fails}
				for points := c.run(t); c.stop < points; {
					c.stop++
					for _, c.how = range []string{"Ctrl-C", "kill", "power cut"} {
						c.run(t)
					}
				}
			}
		})
	}
}
