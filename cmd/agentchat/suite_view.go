package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"

	"agentchat/internal/base/textutil"
	"agentchat/internal/front/suite"
	"agentchat/internal/term"
)

// How much of a failure the terminal shows. --json has the rest.
const (
	shownGroups = 3   // ways in which one case failed
	shownValue  = 200 // characters
)

// A suiteView shows a test run to a person.
type suiteView struct {
	page       *term.Page
	manyModels bool
	runs       int
}

func (v *suiteView) title(name, model string) string {
	if v.manyModels && model != "" {
		name += " · " + model
	}
	return textutil.Brief(name, 300)
}

func (v *suiteView) progress(p suite.Progress) string {
	label := fmt.Sprintf("[%d/%d] ", p.Case, p.Cases)
	if p.Runs > 1 {
		label += fmt.Sprintf("run %d of %d: ", p.Run, p.Runs)
	}
	return label + v.title(p.Name, p.Model)
}

func (v *suiteView) mark(r *suite.Result) string {
	switch {
	case r.OK:
		return v.page.Paint("✓", color.FgGreen)
	case r.Errors > 0:
		return v.page.Paint("!", color.FgYellow, color.Bold)
	case len(r.Failures) == 0: // it was interrupted
		return "-"
	}
	return v.page.Paint("✗", color.FgRed)
}

// finished prints a case's line as soon as it ends.
func (v *suiteView) finished(r *suite.Result) {
	var notes []string
	if v.runs > 1 {
		notes = append(notes, fmt.Sprintf("%d/%d", r.Passed, r.Judged()))
	}
	if r.Errors > 0 {
		notes = append(notes, textutil.Count(r.Errors, "error"))
	}
	notes = append(notes, shortTime(r.Millis))
	v.page.Line(v.mark(r)+" ", v.title(r.Name, r.Model)+"  "+v.page.Paint(strings.Join(notes, ", "), color.Faint))
}

func (v *suiteView) report(report *suite.Report) {
	for _, r := range report.Cases {
		if !r.OK {
			v.failures(r)
		}
	}
	v.table(report)
	v.changes(report)
	v.totals(report)
}

func (v *suiteView) failures(r *suite.Result) {
	groups := r.Groups()
	for _, group := range groups[:min(len(groups), shownGroups)] {
		heading := v.page.Paint(v.title(r.Name, r.Model), color.Bold)
		if v.runs > 1 {
			which := fmt.Sprintf("run %d", group.First.Run)
			if len(group.Runs) > 1 {
				which += fmt.Sprintf(", and %d more like it", len(group.Runs)-1)
			}
			heading += "  " + v.page.Paint(which, color.Faint)
		}
		v.page.Line("", "")
		v.page.Line(v.mark(r)+" ", heading)
		for _, line := range group.First.Describe(shownValue) {
			style := color.Faint
			if slices.Contains([]string{"but", "failed", "error"}, line.Label) {
				style = color.FgRed
			}
			v.page.Line(v.page.Paint(fmt.Sprintf("  %-8s  ", line.Label), style), line.Text)
		}
	}
	if len(groups) > shownGroups {
		others := textutil.Count(len(groups)-shownGroups, "other way")
		v.page.Line("  ", "It failed in "+others+"; --json has every run.")
	}
}

// table has a part for each model. Tokens and time are the mean of a run.
func (v *suiteView) table(report *suite.Report) {
	var models []string
	for _, r := range report.Cases {
		if !slices.Contains(models, r.Model) {
			models = append(models, r.Model)
		}
	}
	var rows [][]string
	for _, model := range models {
		heading := "no model"
		if model != "" {
			heading = v.page.Cut(model, 36)
		}
		rows = append(rows, []string{""}, v.headings(heading))
		var all suite.Result
		cases := 0
		for _, r := range report.Cases {
			if r.Model != model {
				continue
			}
			rows = append(rows, v.row(v.mark(r)+" "+v.page.Cut(r.Name, 38), r, true))
			cases++
			all.Runs += r.Runs
			all.Passed += r.Passed
			all.Errors += r.Errors
			all.Tokens += r.Tokens
			all.Millis += r.Millis
		}
		if cases > 1 {
			rows = append(rows, v.row("  all", &all, false)) // runs of different cases are not one sample
		}
	}
	v.page.Table(rows)
}

func (v *suiteView) headings(first string) (cells []string) {
	for _, cell := range []string{first, " passed", "95% range", "tokens", "   time"} {
		cells = append(cells, v.page.Paint(cell, color.Bold))
	}
	return cells
}

func (v *suiteView) row(name string, r *suite.Result, withInterval bool) []string {
	passed := fmt.Sprintf("%d/%d", r.Passed, r.Judged())
	interval := ""
	if r.Judged() == 0 {
		passed = "error"
	} else if withInterval {
		interval = fmt.Sprintf("%.0f–%.0f%%", 100*r.Interval[0], 100*r.Interval[1])
	}
	tokens := "-"
	if r.Tokens > 0 {
		tokens = fmt.Sprint(r.Tokens / r.Runs)
	}
	return []string{
		name,
		fmt.Sprintf("%7s", passed),
		fmt.Sprintf("%9s", interval),
		fmt.Sprintf("%6s", tokens),
		fmt.Sprintf("%7s", shortTime(r.Millis/int64(r.Runs))),
	}
}

// changes lists what got better or worse since the baseline.
func (v *suiteView) changes(report *suite.Report) {
	if len(report.Cases) == 0 || report.Cases[0].Baseline == nil {
		return
	}
	v.page.Line("", "")
	v.page.Line("", v.page.Paint("Since the baseline", color.Bold))
	styles := map[suite.Change]color.Attribute{suite.Better: color.FgGreen, suite.Worse: color.FgRed}
	same := 0
	for _, r := range report.Cases {
		old := r.Baseline
		if old.Change == suite.Same {
			same++
			continue
		}
		text := v.title(r.Name, r.Model)
		style, moved := styles[old.Change]
		if moved {
			text += fmt.Sprintf("  %d/%d → %d/%d", old.Passed, old.Runs, r.Passed, r.Judged())
		}
		if moved && !old.Clear && r.Model != "" {
			text += " (may be chance)"
		}
		v.page.Line(v.page.Paint(fmt.Sprintf("  %-8s  ", old.Change), style), text)
	}
	if same > 0 {
		v.page.Line("  same      ", textutil.Count(same, "case"))
	}
}

func (v *suiteView) totals(report *suite.Report) {
	var passed, failed, broken int
	for _, r := range report.Cases {
		switch {
		case r.OK:
			passed++
		case r.Errors > 0:
			broken++
		case len(r.Failures) > 0:
			failed++
		}
	}
	parts := []string{v.page.Paint(textutil.Count(passed, "case")+" passed", color.FgGreen)}
	if failed > 0 {
		parts = append(parts, v.page.Paint(fmt.Sprintf("%d failed", failed), color.FgRed))
	}
	if broken > 0 {
		parts = append(parts, v.page.Paint(fmt.Sprintf("%d had errors", broken), color.FgYellow))
	}
	if report.Interrupted {
		parts = append(parts, "and the rest was interrupted")
	}
	v.page.Line("", "")
	v.page.Line("", strings.Join(parts, ", "))
}

func shortTime(millis int64) string {
	d := time.Duration(millis) * time.Millisecond
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", millis)
	case d < 100*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}
