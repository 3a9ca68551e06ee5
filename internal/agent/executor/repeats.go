package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/shellline"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
)

// DefaultMaxRepeats is how often in a row one call may give one result.
const DefaultMaxRepeats = 3

// longestCycle is the most calls in a cycle that counts as a repeat.
const longestCycle = 4

// shortestWait is how long a command must take to count as a wait. The step limit still ends it.
const shortestWait = 2 * time.Second

// repeats notices a model that goes round in circles within a turn.
type repeats struct {
	max    int // 0 for no limit
	recent []pastCall
	told   bool  // the model has had a write blocked
	err    error // it tried again all the same
}

// A pastCall is digests, since arguments and results can be large.
type pastCall struct{ call, result string }

// digestOf is the same for calls that differ only in how their arguments are spelled.
func digestOf(j job) string {
	return store.Digest(j.tool.Name + string(rawjson.Encode(plainValue(rawjson.Decode(j.call.Args)))))
}

// plainValue gives each number one spelling, and drops the members that are null.
func plainValue(value any) any {
	switch value := value.(type) {
	case json.Number:
		if !strings.ContainsAny(string(value), ".eE") {
			return value // exact, however large
		}
		if number, err := value.Float64(); err == nil {
			return number
		}
	case []any:
		for i, item := range value {
			value[i] = plainValue(item)
		}
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return member == nil })
		for key, member := range value {
			value[key] = plainValue(member)
		}
	}
	return value
}

// expected returns the past call that j would repeat once too often, if there is one.
func (r *repeats) expected(j job) (pastCall, bool) {
	for cycle := 1; r.max > 0 && cycle <= longestCycle && cycle*r.max <= len(r.recent); cycle++ {
		rounds := r.recent[len(r.recent)-cycle*r.max:]
		if slices.Equal(rounds[:len(rounds)-cycle], rounds[cycle:]) && rounds[0].call == digestOf(j) {
			return rounds[0], true
		}
	}
	return pastCall{}, false
}

// add notes a call that ran, and reports whether it was one repeat too many.
func (r *repeats) add(j job, result tools.Result) bool {
	if r.max == 0 {
		return false
	}
	if isWait(j, result) {
		r.recent = nil
		return false
	}
	now := pastCall{digestOf(j), store.Digest(comparableText(result))}
	past, repeated := r.expected(j)
	r.recent = append(r.recent, now)
	if len(r.recent)/longestCycle > r.max {
		r.recent = r.recent[1:]
	}
	return repeated && past == now
}

// isWait reports whether a call was a command that sleeps, or that took long. The calls around it are a poll.
func isWait(j job, result tools.Result) bool {
	command := gjson.GetBytes(j.call.Args, "command").Str
	if command == "" {
		return false
	}
	line, _ := shellline.Parse(command) // one that cannot be parsed is judged by its time
	return result.Took >= shortestWait || slices.ContainsFunc(line.Commands, func(c shellline.Command) bool {
		return slices.Index(c.Words, "sleep") == 0
	})
}

// comparableText leaves out the id of a held result, which differs every time.
func comparableText(result tools.Result) string {
	if result.HeldAs == "" {
		return result.String()
	}
	return strings.Replace(result.String(), result.HeldAs, "", 1)
}

// limitRepeats returns j itself, or a failure in its place if it is a write that has been made too often.
// A read may be a poll, so it is never blocked.
func (e *Executor) limitRepeats(ctx context.Context, j job) job {
	r := &e.repeats
	if j.tool.ReadOnly {
		return j
	}
	if _, repeated := r.expected(j); !repeated {
		return j
	}
	finding := fmt.Sprintf("%s has run %s with the same arguments and the same result",
		j.tool.Name, textutil.Count(r.max, "time"))
	if r.told {
		r.err = fault.WithHint(errors.New("the model keeps repeating itself: "+finding),
			"reword the request, or raise --max-repeats; 0 sets no limit")
	} else if e.mayRepeat(ctx, j.tool.Name, r.max) {
		r.recent = nil
		return j
	}
	r.told = true
	return j.fail(finding + ", so it was not run again. Use that result, try something else, or answer the user.")
}

func (e *Executor) mayRepeat(ctx context.Context, tool string, times int) bool {
	resume := timeout.Pause(ctx)
	defer resume()
	text := locale.Sprintf("%s has run %d times with the same arguments and the same result.", tool, times)
	if times == 1 {
		text = locale.Sprintf("%s has already run with the same arguments.", tool)
	}
	return e.caller.Ask.Confirm(ctx, text, "Run it again?")
}

const repeatAdvice = "You have made this call before, with the same result. " +
	"Unless you are waiting for a change, use that result, try something else, or answer the user."
