package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/repeat"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/shellline"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
)

// DefaultMaxRepeats is how often in a row one call may give one result.
const DefaultMaxRepeats = 3

// shortestWait is how long a command must take to count as a wait. The step limit still ends it.
const shortestWait = 2 * time.Second

// repeats stops a model that goes round in circles within a turn.
type repeats struct {
	max  int // 0 for no limit
	past repeat.Detector
	told bool  // the model has had a write blocked
	err  error // it tried again all the same
}

// add notes a call that ran, and reports whether it was one repeat too many.
func (r *repeats) add(j job, result tools.Result) bool {
	if r.max == 0 || isWait(j, result) {
		r.past = repeat.Detector{}
		return false
	}
	r.past.Add(j.tool.Name, j.call.Args, result)
	return r.past.Circled(r.max)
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

// limitRepeats returns j itself, or a failure in its place if it is a write that has been made too often.
// A read may be a poll, so it is never blocked.
func (e *Executor) limitRepeats(ctx context.Context, j job) job {
	r := &e.repeats
	if j.tool.ReadOnly {
		return j
	}
	if !r.past.WouldCircle(j.tool.Name, j.call.Args, r.max) {
		return j
	}
	finding := fmt.Sprintf("%s has run %s with the same arguments and the same result",
		j.tool.Name, textutil.Count(r.max, "time"))
	if r.told {
		r.err = fault.WithHint(errors.New("the model keeps repeating itself: "+finding),
			"reword the request, or raise --max-repeats; 0 sets no limit")
	} else if e.mayRepeat(ctx, j.tool.Name, r.max) {
		r.past = repeat.Detector{}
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
