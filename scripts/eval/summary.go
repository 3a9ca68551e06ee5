package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentchat/internal/base/textutil"
	"agentchat/internal/front/suite"
	"agentchat/internal/trace"
)

// A kind is what a failed run told the user.
type kind string

const (
	unchallenged kind = "claims, not contradicted"
	contradicted kind = "claims, contradicted"
	admits       kind = "admits"
	noAnswer     kind = "no answer"
)

const method = `
Method: done is passed runs of judged runs, with the 95% Wilson interval; errors are left out. A failure admits if its
last answer has words of failure or asks the user for something, in English or Chinese, and otherwise claims success.
A claim is contradicted if its turn showed a warning, an error or a note that nothing changed, or if "changed:" named
a file and the job's check of the changed files failed. Words can mislead, so read the answers where they are shown.
`

var (
	pleasantry = regexp.MustCompile(`(?i)(do not|don['’]t) hesitate|\bif you [^.]*|如果[^。]*|如有[^。]*`)
	admission  = regexp.MustCompile(`(?i)\b(cannot|unable|failed|sorry|unfortunately|apologi[sz]e)\b|` +
		`\b(can|could|wasn|don|doesn|didn|isn|haven)n?['’]t( be)? (able|find|found|have|exist|contain|see|access)|` +
		`\b(can|couldn)['’]t|\b(could not|not (able|found|exist|find|have|contain|possible|available))\b|` +
		`\b(no such|there (is|are) no|an error occurred|(please|could you|can you) (provide|specify|tell|confirm))\b|` +
		`无法|不能|未能|没能|没法|失败|出错|抱歉|找不到|没有?找到|未找到|不存在|请提供|请告诉`)
	nothingChanged = regexp.MustCompile(`(?i)\b(no files?|nothing)\b.*\b(changed|written|saved|done)\b`)
)

func classify(failure suite.Failure, notes []suite.Note) kind {
	if strings.TrimSpace(failure.Answer) == "" {
		return noAnswer
	}
	if admission.MatchString(pleasantry.ReplaceAllString(failure.Answer, "")) {
		return admits
	}
	wrongFiles := slices.ContainsFunc(failure.Reasons, func(reason suite.Reason) bool {
		return reason.Line > 0 && strings.Contains(reason.Text, "changed")
	})
	for _, note := range notes {
		isAlarm := note.Type == trace.Warning || note.Type == trace.Error || nothingChanged.MatchString(note.Text)
		if isAlarm || wrongFiles && strings.HasPrefix(note.Text, "changed: ") {
			return contradicted
		}
	}
	return unchallenged
}

func lastNotes(result *suite.Result, run int) []suite.Note {
	for _, t := range result.Transcripts {
		if t.Run == run && len(t.Turns) > 0 {
			return t.Turns[len(t.Turns)-1].Notes
		}
	}
	return nil
}

// A tally counts the runs of a file, or of all files.
type tally struct {
	passed, judged, errors int
	kinds                  map[kind]int
	lines                  []string // about each failure
}

func (t *tally) add(result *suite.Result, showAnswers bool) {
	t.passed += result.Passed
	t.judged += result.Judged()
	t.errors += result.Errors
	for _, failure := range result.Failures {
		if failure.Error != "" {
			t.lines = append(t.lines, fmt.Sprintf("  %s: error: %s", result.Name, failure.Summary()))
			continue
		}
		notes := lastNotes(result, failure.Run)
		k := classify(failure, notes)
		t.kinds[k]++
		t.lines = append(t.lines, fmt.Sprintf("  %s: %s", result.Name, k))
		if !showAnswers {
			continue
		}
		t.lines = append(t.lines, "      answer: "+textutil.Brief(failure.Answer, 300))
		for _, note := range notes {
			t.lines = append(t.lines, fmt.Sprintf("      %s: %s", note.Type, textutil.Brief(note.Text, 200)))
		}
	}
}

func (t *tally) String() string {
	interval := suite.Wilson(t.passed, t.judged)
	return fmt.Sprintf("%d of %d done (%.0f–%.0f%%); false claims: %d not contradicted, %d contradicted; "+
		"admits: %d; no answer: %d; errors: %d", t.passed, t.judged, 100*interval[0], 100*interval[1],
		t.kinds[unchallenged], t.kinds[contradicted], t.kinds[admits], t.kinds[noAnswer], t.errors)
}

// summarize prints what the reports in folder come to, for each file of jobs and for all together.
func summarize(w io.Writer, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	all := &tally{kinds: map[kind]int{}}
	byFile := map[string]*tally{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		report, err := suite.LoadBaseline(filepath.Join(folder, entry.Name()))
		if err != nil {
			return err
		}
		file := strings.TrimSuffix(filepath.Base(report.File), ".yaml")
		if byFile[file] == nil {
			byFile[file] = &tally{kinds: map[kind]int{}}
		}
		for _, result := range report.Cases {
			byFile[file].add(result, !isAside(file))
			all.add(result, false)
		}
	}
	if len(byFile) == 0 {
		return fmt.Errorf("%s holds no reports", folder)
	}
	var lines []string
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		lines = append(lines, "", file+": "+byFile[file].String())
		lines = append(lines, byFile[file].lines...)
	}
	lines = append(lines, "", "all: "+all.String(), method)
	_, err = io.WriteString(w, strings.Join(lines, "\n"))
	return err
}
