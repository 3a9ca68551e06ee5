package suite

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/textutil"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Seconds  string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Seconds string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Unfinished returns the report that stands for a run of the file at path until the run has its own.
func Unfinished(path string) *Report {
	return &Report{File: path, unstarted: []Trial{{Case: &Case{Name: "the whole file"}}}}
}

// IsJUnit reports whether text starts as JUnit writes it.
func IsJUnit(text []byte) bool { return strings.HasPrefix(string(text), xml.Header+"<testsuites>") }

// JUnit returns r in the XML that CI systems read. A case's model is part of its class.
func (r *Report) JUnit() ([]byte, error) {
	results := slices.Clone(r.Cases)
	for _, trial := range r.unstarted {
		results = append(results, &Result{Name: trial.Case.Name, Model: trial.Model})
	}
	all := junitSuite{Name: textutil.Safe(r.File), Tests: len(results)}
	var millis int64
	for _, result := range results {
		c := junitCase{Name: textutil.Safe(result.Name), Class: all.Name, Seconds: seconds(result.Millis)}
		if result.Model != "" {
			c.Class += " (" + textutil.Safe(result.Model) + ")"
		}
		switch {
		case result.OK:
		case result.Errors > 0:
			c.Error = result.junitNote()
			all.Errors++
		case len(result.Failures) == 0: // CI systems show a skipped case as green
			c.Error = &junitNote{Message: "the run stopped before this case had finished"}
			all.Errors++
		default:
			c.Failure = result.junitNote()
			all.Failures++
		}
		millis += result.Millis
		all.Cases = append(all.Cases, c)
	}
	all.Seconds = seconds(millis)
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: all}, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}

func (r *Result) junitNote() *junitNote {
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %s passed\n", r.Passed, textutil.Count(r.Runs, "run"))
	note := &junitNote{Message: r.Failures[0].Summary()}
	for _, group := range r.Groups() {
		if group.First.Error != "" {
			note.Message = group.First.Summary()
		}
		fmt.Fprintf(&text, "\nruns %v\n", group.Runs)
		for _, line := range group.First.Describe(2000) {
			fmt.Fprintf(&text, "%-8s  %s\n", line.Label, line.Text)
		}
	}
	note.Text = text.String()
	return note
}

func seconds(millis int64) string { return fmt.Sprintf("%.3f", float64(millis)/1000) }
