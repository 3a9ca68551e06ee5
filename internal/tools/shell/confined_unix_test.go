//go:build unix

package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/tools"
)

func TestAConfinedCommandIsConfinedOrDoesNotRun(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "made")
	args := runArgs{Command: "touch " + outside, Sandbox: new(false)} // which only the host may act on
	call := tools.Call{Args: rawjson.Encode(args), Confinement: &tools.Confinement{}}
	result := newShell(t).Tools()[0].Run(t.Context(), call)
	if _, err := os.Stat(outside); err == nil || !strings.Contains(result.Text, "sandbox: false") {
		t.Errorf("got %+v", result)
	}
	if result.Failed != (sandbox.CanConfine() != nil) {
		t.Errorf("got %+v", result)
	}
}

func TestListingJobsTakesNoOutput(t *testing.T) {
	s := newShell(t)
	started := s.startJob("echo heron; sleep 600", nil, 0)
	j := s.jobs.find(gjson.GetBytes(started.Structured, "id").Str)
	<-j.output.changed
	list := func() gjson.Result {
		content, _ := s.Offer().Resources[0].Read()
		return gjson.GetBytes(content.Data, "0")
	}
	if state := list(); !state.Get("running").Bool() || state.Get("ended").Exists() {
		t.Errorf("got %s", state)
	}
	j.stop()
	<-j.session.Done()
	if state := list(); state.Get("running").Bool() || state.Get("ended").Time().Before(j.started) {
		t.Errorf("got %s", state)
	}
	if text := j.report().Text; !strings.Contains(text, "heron") {
		t.Errorf("got %s", text)
	}
}
