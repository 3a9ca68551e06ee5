package suite

import (
	"cmp"
	"context"
	"fmt"

	"agentchat/internal/base/fault"
	"agentchat/internal/trace"
)

// A Trial is one run of a case.
type Trial struct {
	Case  *Case
	Model string // "" for the one that the settings name, and for a tool case
	Dir   string // the run's own folder, or "" if it has none
}

// A Performer carries a trial out. Once it returns, nothing of it is left running in the trial's folder.
type Performer interface {
	Perform(context.Context, Trial) Observation
}

// Progress says which run is about to start. Its numbers count from 1.
type Progress struct {
	Name, Model string
	Case, Cases int
	Run, Runs   int
}

// A Runner runs the cases of a suite, one at a time.
type Runner struct {
	Performer Performer
	Dir       string // the working folder
	Runs      int
	Models    []string
	Baseline  *Report             // nil for none
	Redact    func(string) string // takes secrets out of what a report keeps
	Events    trace.Sink
	Starting  func(Progress)
	Finished  func(*Result)
}

// Run returns the report on s. If ctx ends, it holds the runs that had finished.
func (r *Runner) Run(ctx context.Context, s *Suite) *Report {
	report := &Report{Version: reportVersion, File: s.Path, Cases: []*Result{}, OK: true}
	trials := r.plan(s)
	for i, trial := range trials {
		progress := Progress{Name: trial.Case.Name, Model: trial.Model, Case: i + 1, Cases: len(trials), Runs: r.Runs}
		result := r.runCase(ctx, trial, progress)
		if result.Runs > 0 {
			result.compare(r.Baseline)
			report.Cases = append(report.Cases, result)
			r.Finished(result)
		}
		report.OK = report.OK && result.OK
		if result.Runs < r.Runs {
			report.Interrupted = true
			report.unstarted = trials[len(report.Cases):]
			break
		}
	}
	return report
}

// plan has each model do all its cases before the next, so that a local one stays loaded.
// A tool case is run only with the first.
func (r *Runner) plan(s *Suite) (trials []Trial) {
	models := r.Models
	if len(models) == 0 {
		models = []string{""}
	}
	for i, model := range models {
		for _, c := range s.Cases {
			if c.needsModel() {
				trials = append(trials, Trial{Case: c, Model: model})
			} else if i == 0 {
				trials = append(trials, Trial{Case: c})
			}
		}
	}
	return trials
}

func (r *Runner) runCase(ctx context.Context, trial Trial, progress Progress) *Result {
	c := trial.Case
	result := &Result{Name: c.Name, Model: trial.Model, Line: c.Line, PassRate: c.passRate}
	neverRan := false
	for progress.Run < r.Runs && ctx.Err() == nil {
		progress.Run++
		r.Starting(progress)
		seen, reasons := r.runOnce(ctx, trial)
		if ctx.Err() != nil {
			break
		}
		result.Model = cmp.Or(result.Model, seen.Model)
		result.Runs++
		result.Tokens += seen.Usage.Input + seen.Usage.Output
		result.Millis += seen.Elapsed.Milliseconds()
		neverRan = neverRan || c.hasResult() && (len(seen.Calls) == 0 || seen.Calls[0].wasNotSent())
		if len(seen.Turns) > 0 {
			result.Transcripts = append(result.Transcripts, newTranscript(progress.Run, seen.Turns, keeper{r.Redact}))
		}
		failure := Failure{Run: progress.Run, Reasons: reasons, Calls: seen.Calls, Answer: seen.Answer}
		switch {
		case seen.Err != nil:
			result.Errors++
			failure.Error = fault.Explain(seen.Err)
		case len(reasons) == 0:
			result.Passed++
			continue
		}
		result.Failures = append(result.Failures, failure.kept(r.Redact))
	}
	result.Interval = Wilson(result.Passed, result.Judged())
	result.OK = result.Runs == r.Runs && result.Errors == 0 && !neverRan && result.rate() >= c.passRate
	return result
}

func (r *Runner) runOnce(ctx context.Context, trial Trial) (Observation, []Reason) {
	in, err := r.folderFor(trial.Case)
	if err != nil {
		return Observation{Err: fmt.Errorf("cannot set up the run's folder: %w", err)}, nil
	}
	defer func() {
		if err := in.close(); err != nil {
			r.Events.Sayf(trace.Warning, "cannot remove the run's folder: %v", err)
		}
	}()
	if in.temporary {
		trial.Dir = in.dir
	}
	seen := r.Performer.Perform(ctx, trial)
	if seen.Err != nil {
		return seen, nil
	}
	return seen, trial.Case.judge(seen, in)
}

func (r *Runner) folderFor(c *Case) (*folder, error) {
	if c.files == nil {
		return openFolder(r.Dir)
	}
	return newFolder(c.files)
}
