package suite

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

const reportVersion = 1

// A Report is what --json prints and --baseline reads.
type Report struct {
	Version     int       `json:"version"`
	File        string    `json:"file"`
	OK          bool      `json:"ok"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Cases       []*Result `json:"cases"`

	unstarted []Trial // after an interrupt
}

// A Result is how one case went with one model. Tokens and Millis are for all its runs together.
type Result struct {
	Name     string      `json:"name"`
	Model    string      `json:"model"`
	Line     int         `json:"line"`
	Runs     int         `json:"runs"`
	Passed   int         `json:"passed"`
	Errors   int         `json:"errors"`
	OK       bool        `json:"ok"`
	PassRate float64     `json:"passRate"`
	Interval [2]float64  `json:"interval"`
	Tokens   int         `json:"tokens"`
	Millis   int64       `json:"ms"`
	Baseline *Comparison `json:"baseline,omitempty"`
	Failures []Failure   `json:"failures,omitempty"`

	Transcripts []Transcript `json:"transcripts,omitempty"` // of a prompt case, one for each run
}

// A Failure is a run that did not pass. It has an Error, or else Reasons.
type Failure struct {
	Run     int      `json:"run"`
	Error   string   `json:"error,omitempty"`
	Reasons []Reason `json:"reasons,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Answer  string   `json:"answer,omitempty"`
}

// A Comparison is how a case went in the baseline, and what has become of it.
type Comparison struct {
	Change Change `json:"change"`
	Runs   int    `json:"runs"` // without errors
	Passed int    `json:"passed"`
	Clear  bool   `json:"clear"` // the two intervals do not overlap
}

// A Change compares two shares of passes.
type Change string

// The changes.
const (
	Better  Change = "better"
	Worse   Change = "worse"
	Same    Change = "same"
	New     Change = "new"
	Unknown Change = "unknown" // one side has only errors
)

// Judged is how many runs passed or failed. An error is neither.
func (r *Result) Judged() int { return r.Runs - r.Errors }

func (r *Result) rate() float64 { return float64(r.Passed) / float64(r.Judged()) }

// Wilson returns the 95% score interval, which stays sound for few runs and for shares near 0 or 1.
func Wilson(passed, runs int) [2]float64 {
	if runs == 0 {
		return [2]float64{0, 1}
	}
	const z = 1.959964
	n := float64(runs)
	share := float64(passed) / n
	centre := share + z*z/(2*n)
	spread := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
	bound := func(x float64) float64 { return math.Round(1e4*max(0, x)/(1+z*z/n)) / 1e4 }
	return [2]float64{bound(centre - spread), bound(centre + spread)}
}

// LoadBaseline reads a report that --json printed.
func LoadBaseline(path string) (*Report, error) {
	const hint = "--baseline takes a file that `agentchat test --json` printed"
	text, err := store.ReadText(path)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("cannot read the baseline: %w", err), hint)
	}
	var report Report
	err = json.Unmarshal(text, &report)
	if err != nil || report.Cases == nil || slices.Contains(report.Cases, nil) {
		return nil, fault.Usage(fmt.Errorf("%s is not a report", path), hint)
	}
	if report.Version > reportVersion {
		return nil, fault.Usage(fmt.Errorf("%s is a report of version %d", path, report.Version), "upgrade agentchat")
	}
	return &report, nil
}

// find returns the result with this name and model or, if only one has the name, that one.
func (r *Report) find(name, model string) *Result {
	var named []*Result
	for _, result := range r.Cases {
		if result.Name == name && result.Model == model {
			return result
		}
		if result.Name == name {
			named = append(named, result)
		}
	}
	if len(named) != 1 {
		return nil
	}
	return named[0]
}

func (r *Result) compare(baseline *Report) {
	if baseline == nil {
		return
	}
	old := baseline.find(r.Name, r.Model)
	if old == nil {
		r.Baseline = &Comparison{Change: New}
		return
	}
	before := Wilson(old.Passed, old.Judged())
	r.Baseline = &Comparison{Change: Same, Runs: old.Judged(), Passed: old.Passed}
	r.Baseline.Clear = before[1] < r.Interval[0] || r.Interval[1] < before[0]
	switch {
	case old.Judged() <= 0 || r.Judged() == 0:
		r.Baseline.Change = Unknown
	case r.rate() > old.rate():
		r.Baseline.Change = Better
	case r.rate() < old.rate():
		r.Baseline.Change = Worse
	}
}

// A keeper takes the secrets out of what a report keeps, and cuts its long texts.
type keeper struct{ redact func(string) string }

func (k keeper) text(whole string) string {
	whole = k.redact(whole)
	if len(whole) <= maxKept {
		return whole
	}
	return textutil.Clip(whole, maxKept) + "…"
}

func (k keeper) value(raw json.RawMessage) json.RawMessage {
	if len(raw) > maxKept {
		return rawjson.Encode(k.text(rawjson.Text(gjson.ParseBytes(raw))))
	}
	return json.RawMessage(rawjson.MapText(string(raw), k.redact))
}

func (k keeper) calls(whole []Call) []Call {
	calls := slices.Clone(whole)
	for i, call := range calls {
		calls[i].Args = k.value(call.Args)
		calls[i].Result = k.value(call.Result)
	}
	return calls
}

func (f Failure) kept(redact func(string) string) Failure {
	k := keeper{redact}
	f.Error = k.text(f.Error)
	f.Answer = k.text(f.Answer)
	f.Calls = k.calls(f.Calls)
	for i, reason := range f.Reasons {
		f.Reasons[i].Text = k.text(reason.Text)
		f.Reasons[i].Error = k.text(reason.Error)
		for j, v := range reason.Values {
			reason.Values[j].Is = k.value(v.Is)
		}
	}
	return f
}
