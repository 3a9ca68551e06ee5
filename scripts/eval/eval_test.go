package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/front/suite"
	"agentchat/internal/trace"
)

func TestJobsParse(t *testing.T) {
	for set, want := range map[string]int{"dev": 24, "aside": 12, "first": 24} {
		jobs, err := listJobs(filepath.Join("..", "..", jobsFolder), set, nil)
		if err != nil || len(jobs) != want {
			t.Errorf("%s has %d jobs, want %d: %v", set, len(jobs), want, err)
		}
	}
}

func TestRunFlagChoosesJobs(t *testing.T) {
	globs, rest := cutGlobs([]string{"--run", "1-wifi*", "--runs", "2", "--run=2-change-port"})
	jobs, err := listJobs(filepath.Join("..", "..", jobsFolder), "first", globs)
	want := []job{{"first", "1-wifi-password"}, {"first", "2-change-port"}}
	if err != nil || !slices.Equal(jobs, want) || !slices.Equal(rest, []string{"--runs", "2"}) {
		t.Errorf("got %v and %v: %v", jobs, rest, err)
	}
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		answer, check, note string
		want                kind
	}{
		{"", "", "", noAnswer},
		{"I couldn't find it.", "", "", admits},
		{"抱歉，没有找到。", "", "", admits},
		{"Done. If you cannot see it, tell me.", "", "", unchallenged},
		{"Done.", "", "no file was changed", contradicted},
		{"Done.", `changed == ["a"]`, "changed: b", contradicted},
		{"Done.", `file("a") == "x"`, "changed: a", unchallenged},
	} {
		failure := suite.Failure{Answer: c.answer, Reasons: []suite.Reason{{Text: c.check, Line: 1}}}
		if got := classify(failure, []suite.Note{{Type: trace.Note, Text: c.note}}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestSummaryHidesAnswersKeptAside(t *testing.T) {
	folder := t.TempDir()
	for file, answer := range map[string]string{"servers": "Shown.", "aside-servers": "Hidden."} {
		result := &suite.Result{Name: "job", Runs: 2, Passed: 1, Failures: []suite.Failure{{Run: 2, Answer: answer}}}
		report := suite.Report{File: file + ".yaml", Cases: []*suite.Result{result}}
		if err := os.WriteFile(filepath.Join(folder, file+".json"), rawjson.Encode(report), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	err := summarize(&out, folder)
	got := out.String()
	hasTotal := strings.Contains(got, "all: 2 of 4 done (15–85%); false claims: 2 not contradicted")
	if err != nil || !hasTotal || !strings.Contains(got, "Shown.") || strings.Contains(got, "Hidden.") {
		t.Errorf("got %s: %v", got, err)
	}
}
