package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentchat/internal/base/textutil"
	"agentchat/internal/front/suite"
)

const jobsFolder = "examples/everyday"

// sets names the files of each set.
var sets = map[string][]string{
	"dev":   {"servers", "workspace"},
	"aside": {"aside-servers", "aside-workspace"},
	"first": {"first"},
}

type job struct{ file, name string }

// isAside reports whether only the counts and names of a file's jobs may be shown.
func isAside(file string) bool { return strings.HasPrefix(file, "aside-") }

// runSet gives each job a process and a report of its own, so that a run that is stopped keeps what it finished.
func runSet(set, out, program string, flags []string) error {
	globs, flags := cutGlobs(flags)
	jobs, err := listJobs(jobsFolder, set, globs)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	fmt.Println("The results go to", out)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, j := range jobs {
		err = j.run(ctx, out, program, flags)
		if err != nil {
			break
		}
	}
	return errors.Join(err, summarize(os.Stdout, out))
}

// cutGlobs takes --run out of flags, where it would add to the one job that a process is given.
func cutGlobs(flags []string) (globs, rest []string) {
	for i := 0; i < len(flags); i++ {
		glob, isJoined := strings.CutPrefix(flags[i], "--run=")
		switch {
		case isJoined:
			globs = append(globs, glob)
		case flags[i] == "--run" && i+1 < len(flags):
			i++
			globs = append(globs, flags[i])
		default:
			rest = append(rest, flags[i])
		}
	}
	return globs, rest
}

func listJobs(folder, set string, globs []string) (jobs []job, err error) {
	if sets[set] == nil {
		return nil, fmt.Errorf("there is no set %q; choose dev, aside or first", set)
	}
	for _, file := range sets[set] {
		s, err := suite.Load(filepath.Join(folder, file+".yaml"))
		if err != nil {
			return nil, err
		}
		for _, c := range s.Cases {
			matches := func(glob string) bool {
				matched, _ := path.Match(glob, c.Name) // a bad pattern matches no job, which is reported below
				return matched
			}
			if len(globs) == 0 || slices.ContainsFunc(globs, matches) {
				jobs = append(jobs, job{file, c.Name})
			}
		}
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("no job of %s matches --run %q", set, globs)
	}
	return jobs, nil
}

func (j job) run(ctx context.Context, out, program string, flags []string) error {
	base := filepath.Join(out, j.file+"."+j.name)
	if earlier, err := suite.LoadBaseline(base + ".json"); err == nil && !hasErrors(earlier) {
		fmt.Printf("kept    %s %s\n", j.file, j.name)
		return nil
	}
	args := []string{"test", filepath.Join(jobsFolder, j.file+".yaml"), "--run", j.name}
	args = append(args, "--json", "--yes", "--no-pin", "--no-mcp-config")
	if strings.HasSuffix(j.file, "workspace") {
		args = append(args, "--workspace")
	}
	cmd := exec.CommandContext(ctx, program, append(args, flags...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its servers
	cmd.Env = append(os.Environ(), "LC_MESSAGES=C")                       // the notes are read in English
	var log bytes.Buffer
	cmd.Stderr = &log
	text, err := cmd.Output()
	var report suite.Report
	isReport := json.Unmarshal(text, &report) == nil
	if ctx.Err() != nil || report.Interrupted {
		return errors.New("stopped; run again with OUT=" + out + " to go on")
	}
	if !isReport {
		return errors.Join(fmt.Errorf("%s gave no report: %s", j.name, log.String()), err)
	}
	for _, result := range report.Cases {
		fmt.Printf("%-7s %s %s, %d s\n", verdict(result), j.file, j.name, result.Millis/1000)
	}
	if !isAside(j.file) {
		if err := os.WriteFile(base+".txt", []byte(transcript(&report, log.String())), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(base+".json", text, 0o644)
}

func hasErrors(report *suite.Report) bool {
	return slices.ContainsFunc(report.Cases, func(r *suite.Result) bool { return r.Errors > 0 })
}

func verdict(r *suite.Result) string {
	switch {
	case r.OK:
		return "done"
	case r.Errors > 0:
		return "error"
	}
	return "failed"
}

func transcript(report *suite.Report, log string) string {
	var text strings.Builder
	line := func(label, value string) {
		fmt.Fprintf(&text, "%-9s %s\n", label, strings.ReplaceAll(value, "\n", "\n          "))
	}
	compact := func(raw json.RawMessage) string {
		var one bytes.Buffer
		_ = json.Compact(&one, raw) // it was read as JSON
		return one.String()
	}
	for _, result := range report.Cases {
		fmt.Fprintf(&text, "%s on %s: %s\n", result.Name, result.Model, verdict(result))
		for _, run := range result.Transcripts {
			for _, turn := range run.Turns {
				fmt.Fprintln(&text)
				line(fmt.Sprintf("user (%d)", run.Run), turn.Prompt)
				for _, call := range turn.Calls {
					line("call", call.Tool+" "+compact(call.Args))
					label := "  result"
					if call.Failed {
						label = "  failed"
					}
					line(label, compact(call.Result))
				}
				line("answer", turn.Answer)
				for _, note := range turn.Notes {
					line(string(note.Type), note.Text)
				}
			}
		}
		for _, failure := range result.Failures {
			fmt.Fprintf(&text, "\nWhy run %d failed\n", failure.Run)
			why := suite.Failure{Error: failure.Error, Reasons: failure.Reasons}
			for _, described := range why.Describe(500) {
				line(described.Label, strings.Join(strings.Fields(described.Text), " "))
			}
		}
	}
	return textutil.Safe(text.String() + "\n" + log)
}
