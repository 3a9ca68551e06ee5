package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Shares of the window, in percent.
const (
	full        = 92
	nearlyFull  = 85
	roomy       = 60 // no need to cut further
	negligible  = 5
	recentShare = 30 // of what tools leave: the latest turns, which stay word for word
)

const (
	assumedBytesPerToken = 3
	shortResult          = 200 // bytes that are left of an old result
	unknownWindow        = 200_000
)

// window is what is known of the model's context. Sizes are in bytes, which need no tokenizer.
type window struct {
	tokens        int // as the user gave it
	overflowAt    int // the smallest request that did not fit
	lastRequest   int
	bytesPerToken float64
}

// calibrate learns from the last request, which the endpoint took and counted as so many tokens.
func (w *window) calibrate(tokens int) {
	if w.lastRequest*100 > w.overflowAt*nearlyFull {
		w.overflowAt = 0 // it could not be cut, and did not need to be
	}
	if tokens > 0 && w.lastRequest > 0 {
		w.bytesPerToken = min(max(float64(w.lastRequest)/float64(tokens), 1), 6)
	}
}

// limit returns the size of the window, or 0 if nothing is known.
func (w *window) limit() int {
	given := int(float64(w.tokens) * cmp.Or(w.bytesPerToken, assumedBytesPerToken))
	if given == 0 || w.overflowAt == 0 {
		return given + w.overflowAt
	}
	return min(given, w.overflowAt)
}

// A fitter cuts the view to the model's window.
type fitter struct {
	view       *view
	save       func(record)
	events     trace.Sink
	askSummary func(ctx context.Context, transcript string) (string, error)

	window          window
	vision          bool
	cannotSummarise bool   // a summary has failed in this turn
	trial           *trial // nil unless a request is being fitted
}

// SetWindow says that a new model is in use, with a window of so many tokens, or 0 if unknown.
func (f *fitter) SetWindow(tokens int) { f.window = window{tokens: tokens} }

// Tokens estimates how many tokens so many bytes of this chat are.
func (f *fitter) Tokens(bytes int) int {
	return int(float64(bytes) / cmp.Or(f.window.bytesPerToken, assumedBytesPerToken))
}

// Fit implements loop.History. After an overflow, images go first if they outweigh the text, and otherwise last.
func (f *fitter) Fit(ctx context.Context, reserved int, overflowed bool) bool {
	f.beginTrial()
	defer func() { f.window.lastRequest = reserved + f.view.size }()
	if !overflowed {
		return f.fitText(ctx, reserved, false)
	}
	images := f.imageBytes()
	if images <= reserved+f.view.size {
		f.window.overflowAt = reserved + f.view.size
		if f.fitText(ctx, reserved, true) {
			return true
		}
	}
	if ctx.Err() != nil {
		return false
	}
	if images == 0 {
		return !f.cannotSummarise && f.dropStanding(reserved)
	}
	f.dropImages()
	return true
}

// fitText gives up the least useful first: old results, then old turns, then the end of new results.
func (f *fitter) fitText(ctx context.Context, reserved int, overflowed bool) bool {
	before := f.view.size
	limit := f.window.limit()
	over := func(percent int) bool { return (reserved+f.view.size)*100 > limit*percent }
	if limit == 0 || !over(nearlyFull) {
		return false
	}

	latest := len(f.view.messages)
	for latest > 0 && f.view.messages[latest-1].Role == loop.Tool {
		latest--
	}
	// Each cut loses the provider's cache, so a slight one waits for more results, or until it must be made.
	gain := sizeOf(f.view.messages[:latest]) - sizeOf(allClipped(f.view.messages[:latest], shortResult))
	if overflowed || over(full) || gain*100 > limit*negligible {
		f.clip(latest, shortResult, "old tool results")
	}

	turns := f.view.turns()
	if over(roomy) && len(turns) > 1 {
		early := f.view.messages[:turns[len(turns)-1]]
		earlier := sizeOf(early) - standingSize(early)
		// Earlier turns that are a small part of the request are not the trouble, and stay.
		isTrouble := earlier*100 > (reserved+f.view.size)*negligible
		room := (limit - reserved) * recentShare / 100
		if isTrouble && !f.summariseEarlyTurns(ctx, turns, room) && earlier > f.view.size/2 {
			return f.view.size != before // cutting the latest results would lose them, and not help
		}
	}

	if over(nearlyFull) && overflowed {
		f.clip(len(f.view.messages), max(f.view.longestResult()/3, shortResult), "the latest tool results")
	}
	return f.view.size != before
}

// summariseEarlyTurns keeps the last turn, and as many before it as fit in room bytes, and summarises the rest.
// If that fails, every turn stays, and the next turn tries again.
func (f *fitter) summariseEarlyTurns(ctx context.Context, turns []int, room int) bool {
	if f.cannotSummarise {
		return false
	}
	first := len(turns) - 1
	kept := sizeOf(f.view.messages[turns[first]:])
	for first > 1 {
		kept += sizeOf(f.view.messages[turns[first-1]:turns[first]])
		if kept > room {
			break
		}
		first--
	}
	err := f.summarise(ctx, turns[first])
	if err != nil && ctx.Err() == nil {
		f.cannotSummarise = true
		f.events(trace.Event{
			Type: trace.Warning,
			Text: "the early turns could not be summarised, so they all stay: " + err.Error(),
			Hint: locale.InChat(
				"the next message or /retry tries again; /model changes the model, and /new starts afresh",
				""),
		})
	}
	return err == nil
}

func (f *fitter) clip(at, keep int, what string) {
	if !slices.Equal(allClipped(f.view.messages[:at], keep), f.view.messages[:at]) {
		f.try(record{Type: typeClip, At: at, Keep: keep})
		f.events.Sayf(trace.Note, "shortened %s to fit the context window", what)
	}
}

const clipMark = "… [the rest was removed to fit the context window]"

func allClipped(messages []*loop.Message, keep int) []*loop.Message {
	messages = withoutRepeats(messages)
	for i, m := range messages {
		messages[i] = clipped(m, keep)
	}
	return messages
}

// clipped returns m itself unless it has a result or an argument that is worth cutting to keep bytes.
func clipped(m *loop.Message, keep int) *loop.Message {
	cut := func(text string) string {
		if len(text) <= keep+len(clipMark) {
			return text
		}
		return textutil.Clip(text, keep) + clipMark
	}
	short := *m
	if m.Role == loop.Tool {
		result := *m.Result
		result.Images = nil
		result.Standing = nil
		text := result.Unwrapped().String()
		if cut(text) != text {
			result = tools.Result{Text: cut(text), Failed: result.Failed, Partial: true, HeldAs: result.HeldAs}
		}
		result.Standing = m.Result.Standing
		short.Result = &result
	}
	short.Calls = slices.Clone(m.Calls)
	for i, call := range m.Calls {
		short.Calls[i].Args = []byte(rawjson.MapText(string(call.Args), cut))
	}
	if short.Size() == m.Size() && len(short.AllImages()) == len(m.AllImages()) {
		return m
	}
	return &short
}

// Compact replaces the whole conversation with a summary. If that fails, nothing changes.
func (f *fitter) Compact(ctx context.Context) error {
	if len(f.view.turns()) == 0 {
		return errors.New("there is nothing to compact")
	}
	defer f.keepTrial()
	return f.summarise(ctx, len(f.view.messages))
}

func (f *fitter) summarise(ctx context.Context, at int) error {
	room := cmp.Or(f.window.limit(), unknownWindow) / 2
	messages := abridged(f.view.messages[:at], "kept beside the summary", func(string) bool { return true })
	summary, err := f.askSummary(ctx, transcript(messages, room))
	for tries := 0; tries < 2 && errors.Is(err, loop.ErrOverflow); tries++ {
		room /= 3
		summary, err = f.askSummary(ctx, transcript(messages, room))
	}
	if err != nil {
		return err
	}
	if strings.TrimSpace(summary) == "" {
		return errors.New("the model wrote no summary")
	}
	if len(summary) > max(room, sizeOf(f.view.messages[:at])) {
		return errors.New("the model's summary is longer than what it would replace")
	}
	f.try(record{Type: typeSummary, At: at, Text: "[A summary of the earlier conversation]\n" + summary})
	f.events.Sayf(trace.Note, "summarised %s; the saved chat keeps everything", textutil.Count(at, "message"))
	return nil
}

// transcript fits messages into about room bytes by cutting the longest ones.
func transcript(messages []*loop.Message, room int) string {
	lines := make([]string, len(messages))
	for i, m := range messages {
		lines[i] = fmt.Sprintf("%s: %s", m.Role, flatten(m).Content)
		for _, call := range m.Calls {
			lines[i] += fmt.Sprintf(" [calls %s %s]", call.Name, call.Args)
		}
	}
	for each := room; ; each = each * 3 / 4 {
		total := 0
		for i, line := range lines {
			lines[i] = textutil.Clip(line, each)
			total += len(lines[i]) + 1
		}
		if total <= room || each < 40 {
			return textutil.Clip(strings.Join(lines, "\n"), room)
		}
	}
}
