package chat

import (
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

var survey = strings.Repeat("Take care. ", 300) + "Count herons."

func loadSurvey(c *Chat) {
	call := loop.Call{ID: "s", Name: "use_skill", Args: []byte("{}")}
	c.Add(said(loop.User, "survey"))
	c.Add(&loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}})
	c.Add(call.Answer(tools.Result{Standing: []tools.Standing{{Name: "survey", Text: survey}}}))
}

func TestStandingInstructionsOutlastCuttingAndSummaries(t *testing.T) {
	options := testOptions(t.TempDir())
	c := New(options)
	c.SetWindow(3000)
	loadSurvey(c)
	loadSurvey(c)
	for range 30 {
		addTurn(c, strings.Repeat("q", 300), 3000)
		c.Fit(t.Context(), 0, false)
		if copies := strings.Count(c.Transcript(), survey); copies != 1 {
			t.Fatalf("there are %d copies", copies)
		}
	}
	c.Add(said(loop.User, "go on"))
	c.Close()
	c = resume(t, options, c.ID())
	defer c.Close()
	if c.summaryLen == 0 || !strings.Contains(c.Transcript(), survey) {
		t.Errorf("resumed, it has %s", c.Transcript())
	}
}

func TestStandingInstructionsGoIfNothingElseFits(t *testing.T) {
	c := New(testOptions(t.TempDir()))
	defer c.Close()
	loadSurvey(c)
	if !c.Fit(t.Context(), 0, true) || strings.Contains(c.Transcript(), "herons") {
		t.Errorf("it has %s", c.Transcript())
	}
	if c.Fit(t.Context(), 0, true) {
		t.Error("it found more to cut")
	}
}
