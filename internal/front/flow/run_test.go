package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func TestDataOrderAndSkipping(t *testing.T) {
	w := newWorld(t)
	w.answer = func(_ context.Context, id string, _ json.RawMessage) tools.Result {
		return map[string]tools.Result{"a": {Text: ` {"late": false, "x": "${{ 1 }}"}`}, "b": {Text: "plain"}}[id]
	}
	wantOutputs(t, `{"z":"plain","skipped":null,"fallback":"none"}`)(w.run(`
steps:
- {id: b, tool: put, args: {z: "${{ steps.a.x }}", a: [1.0]}}
- {id: c, tool: put, if: steps.a.late}
- {id: d, tool: put, needs: [b, c]}
- {id: a, tool: get}
outputs: {z: "${{ steps.b }}", skipped: "${{ steps.d.x }}", fallback: "${{ steps.d.x ?? 'none' }}"}`))
	w.called(`a{} b{"z":"${{ 1 }}","a":[1.0]}`)

	_, err := w.run(`steps: [{id: b, tool: get}, {id: c, tool: put, if: steps.b}]`)
	wantError(t, err, "step c failed", "neither true nor false")
	w.called(`b{}`)
}

func TestForEach(t *testing.T) {
	w := newWorld(t)
	const text = `
inputs: {list: {type: array}}
steps:
- {id: a, tool: put, for_each: inputs.list, if: item != "no", args: {v: "${{ item }}"}, undo: {tool: drop, args: {v: "${{ result.v }}", i: "${{ index }}"}}}
outputs: {a: "${{ steps.a }}"}`
	wantOutputs(t, `{"a":[]}`)(w.run(text, `list=[]`))
	wantOutputs(t, `{"a":[{"v":"x"},{"v":"y"}]}`)(w.run(text, `list=["x","no","y"]`))
	w.called(`a[0]{"v":"x"} a[2]{"v":"y"}`)
	w.failing(tools.Answered, "a[2]")
	_, err := w.run(text, `list=[1,2,3,4]`)
	wantError(t, err, "step a[2] failed", "undone: a[1], a[0]")
	w.called(`a[0]{"v":1} a[1]{"v":2} a[2]{"v":3} undo:a[1]{"v":2,"i":1} undo:a[0]{"v":1,"i":0}`)
	_, err = w.run(`steps: [{id: a, tool: get, for_each: 0..100000}]`)
	wantError(t, err, "the limit is 100000")
}

// sleepy makes every call take a second of a test's fake clock.
func (w *world) sleepy() {
	w.answer = func(ctx context.Context, id string, _ json.RawMessage) tools.Result {
		if id == "bad" {
			time.Sleep(time.Millisecond)
			return tools.Failf("no")
		}
		select {
		case <-time.After(time.Second):
			return tools.Result{}
		case <-ctx.Done():
			return tools.Failf("cancelled").WithOutcome(tools.Unknown)
		}
	}
}

func TestStepsRunTogetherUpToTheLimit(t *testing.T) {
	for text, want := range map[string]time.Duration{
		`steps: [{id: a, tool: get}, {id: b, tool: get}, {id: c, tool: get}]`:                     time.Second,
		`steps: [{id: a, tool: get}, {id: b, tool: get}, {id: c, tool: get}, {id: d, tool: get}]`: 2 * time.Second,
		`steps: [{id: a, tool: get, for_each: 1..6}]`:                                             6 * time.Second,
		`steps: [{id: a, tool: get, for_each: 1..6, parallel: 2}]`:                                3 * time.Second,
		`steps: [{id: a, tool: get, for_each: 1..6, parallel: 6}]`:                                2 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			w, began := newWorld(t), time.Now()
			w.sleepy()
			if _, err := w.start(t.Context(), mustParse(t, text), false, Options{Parallel: 3}); err != nil || time.Since(began) != want {
				t.Errorf("%s took %s, want %s: %v", text, time.Since(began), want, err)
			}
		})
	}
}

func TestAFailureWaitsForWritesAndUndoesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.sleepy()
		_, err := w.start(t.Context(), mustParse(t, `steps: [{id: a, tool: put, undo: {tool: drop}}, {id: b, tool: get}, {id: bad, tool: get}]`), false, Options{Parallel: 3})
		if wantError(t, err, "step bad failed", "done: a\nundone: a"); strings.Contains(err.Error(), "step b ") {
			t.Errorf("a read that was cut short is blamed: %v", err)
		}
	})
}

func TestWhatIsRetried(t *testing.T) {
	for _, c := range []struct {
		step    string
		outcome tools.Outcome
		calls   int
	}{
		{"tool: get", tools.Answered, 3}, {"tool: get", tools.Unknown, 3}, {"tool: get", tools.NotSent, 1},
		{"tool: put", tools.Answered, 3}, {"tool: put", tools.Unknown, 1}, {"tool: put", tools.NotSent, 1},
		{"tool: get, expect: false", -1, 3}, {"tool: put, expect: false", -1, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			if c.outcome >= 0 {
				w.failing(c.outcome, "a")
			}
			if _, err := w.run("steps: [{id: a, retry: 2, " + c.step + "}]"); err == nil || len(w.calls) != c.calls {
				t.Errorf("%+v: %v, %v", c, w.calls, err)
			}
		})
	}
}

func TestTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.sleepy()
		const text = `steps: [{id: a, tool: put, undo: {tool: drop}}, {id: b, tool: put, needs: a, timeout: 0.5, retry: 1}]`
		_, err := w.run(text)
		wantError(t, err, "timed out after 500ms", "outcome unknown: b", "--rerun b")
		w.called("a{} b{}")

		slow := w.answer
		w.answer = func(ctx context.Context, id string, args json.RawMessage) tools.Result {
			defer timeout.Pause(ctx)() // the user takes all the time over a question
			return slow(ctx, id, args)
		}
		wantOutputs(t, "{}")(w.resume(text, Options{Rerun: []string{"b"}}))
	})
}

const booking = `
steps:
- {id: a, tool: put, args: {n: 1}, undo: {tool: drop, args: {n: "${{ steps.a.n }}"}}}
- {id: b, tool: put, needs: a}
- {id: c, tool: put, needs: b, args: {n: 3}, undo: {tool: drop}}
- {id: d, tool: put, args: {n: "${{ steps.c.n }}"}}
- {id: e, tool: put, needs: d}`

func TestTheReportOfAFailure(t *testing.T) {
	w := newWorld(t)
	w.failing(tools.Answered, "d", "undo:c")
	_, err := w.run(booking)
	wantError(t, err, "step d failed: out of stock", "step undo:c failed",
		"done: a, b, c\nundone: a\ncould not be undone: c\nstill in effect, with no undo: b\nnot run: e")
	w.called(`a{"n":1} b{} c{"n":3} d{"n":3} undo:c{} undo:a{"n":1}`)

	w.answer = nil
	_, err = w.resume(booking, Options{})
	wantError(t, err, "undone: c, a")
	w.called(`undo:c{}`)
	_, err = w.resume(booking, Options{})
	wantError(t, err, "no unfinished run")
}

func TestSettlingAWriteInDoubt(t *testing.T) {
	cutOff := func() *world {
		w := newWorld(t)
		w.failing(tools.Unknown, "c")
		_, err := w.run(booking)
		wantError(t, err, "--skip c", "--rerun c")
		w.called(`a{"n":1} b{} c{"n":3}`)
		w.answer = nil
		return w
	}
	w := cutOff()
	for want, options := range map[string]Options{"outcome unknown: c": {}, "--rerun c": {Undo: true}, "a is not a call in doubt": {Rerun: []string{"c", "a"}}, "c=JSON": {Skip: []string{"c"}}} {
		_, err := w.resume(booking, options)
		wantError(t, err, want)
	}
	w.called("")
	wantOutputs(t, "{}")(w.resume(booking, Options{Skip: []string{`c={"n": 9}`}}))
	w.called(`d{"n":9} e{}`)

	w = cutOff()
	if _, err := w.resume(booking, Options{Skip: []string{"c"}, Undo: true}); !errors.Is(err, ErrUndone) {
		t.Error(err)
	}
	w.called(`undo:c{} undo:a{"n":1}`)
}

func TestAWriteThatFailsItsExpect(t *testing.T) {
	w := newWorld(t)
	_, err := w.run(`steps: [{id: a, tool: put, expect: false, undo: {tool: drop}}]`)
	wantError(t, err, "undone: a")
	w.called("a{} undo:a{}")

	const text = `steps: [{id: a, tool: put, args: {n: 1}, expect: result.n == 2}, {id: b, tool: get, args: "${{ steps.a }}"}]`
	_, _ = w.run(text)
	_, err = w.resume(text, Options{})
	wantError(t, err, "failed its expect")
	wantOutputs(t, "{}")(w.resume(text, Options{Skip: []string{"a"}}))
	w.called(`a{"n":1} b{"n":1}`)
}

// BenchmarkSteps reads, checks and runs a file of read-only steps whose tool costs nothing. The journal is a real file.
func BenchmarkSteps(b *testing.B) {
	for _, shape := range []string{"chain", "wide"} {
		for _, steps := range []int{100, 1000, 10_000} {
			var text strings.Builder
			text.WriteString("steps:\n- {id: s0, tool: get, args: {n: 0}}\n")
			for i := 1; i < steps; i++ {
				fmt.Fprintf(&text, "- id: s%d\n  tool: get\n  args: {n: \"${{ steps.s%d.n + 1 }}\"}\n", i, map[string]int{"chain": i - 1}[shape])
			}
			b.Run(fmt.Sprint(shape, "/", steps), func(b *testing.B) {
				w := newWorld(b)
				for b.Loop() {
					f := mustParse(b, text.String())
					if err := f.Check(table(), trace.Discard); err != nil {
						b.Fatal(err)
					}
					w.calls = nil
					if _, err := w.start(b.Context(), f, false, Options{Parallel: DefaultParallel}); err != nil || len(w.calls) != steps {
						b.Fatal(len(w.calls), err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*steps), "µs/step")
			})
		}
	}
}
