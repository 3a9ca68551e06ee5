package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"time"

	"agentchat/internal/base/textutil"

	"github.com/tidwall/gjson"
)

const runLimit = 2 * time.Minute

// A sample is one run. Times are in milliseconds.
type sample struct{ start, step, peak, own, kilobytes float64 }

// A script is a model with no delay: it calls the echo tool steps times, and then answers.
type script struct {
	steps     int
	needTools bool

	mu          sync.Mutex
	body        bytes.Buffer
	pid         int
	echo        string // the client's name for the tool
	requests    int
	first, last time.Time
	size        int     // of the first request
	peak, own   float64 // MiB
	echoed      bool    // the last request held the last call's result
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.body.Reset()
	_, _ = s.body.ReadFrom(r.Body) // a cut request fails the run's checks
	body := s.body.Bytes()
	delta := `"content":"done"`
	finish := "stop"
	// A request without tools is a peer's aside, such as for a title.
	if !s.needTools || bytes.Contains(body, []byte(`"tools":`)) {
		s.requests++
		if s.requests == 1 {
			s.first = arrived
			s.size = len(body)
			s.echo = gjson.GetBytes(body, `tools.#(function.name%"*echo").function.name`).Str
		}
		if s.requests <= s.steps {
			delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d","type":"function",`+
				`"function":{"name":%q,"arguments":"{\"n\":%[1]d}"}}]`, s.requests, s.echo)
			finish = "tool_calls"
		} else {
			s.last = arrived
			s.peak = memory(s.pid, "VmHWM")
			s.own = memory(s.pid, "RssAnon")
			s.echoed = bytes.Count(body, []byte("echo:{")) == s.steps
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",%s}}]}\n\n"+
		"data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":%q}]}\n\ndata: [DONE]\n\n", delta, finish)
}

// memory returns a figure from the process's status, in MiB, or 0 where there is no /proc.
// The peak that wait gives would count its children, and this process from before the exec.
func memory(pid int, figure string) (mebibytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), figure+":")
	_, _ = fmt.Sscan(rest, &mebibytes)
	return mebibytes / 1024
}

// measure runs p once, and fails unless it made every call.
func measure(p program, j job, steps int) (sample, error) {
	model := &script{steps: steps, needTools: len(j.servers) > 0}
	endpoint := httptest.NewServer(model)
	defer endpoint.Close()
	j.url = endpoint.URL + "/v1"
	args, env, err := p.prepare(j)
	if err != nil {
		return sample{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), runLimit)
	defer cancel()
	var output bytes.Buffer
	cmd := j.command(ctx, p.path, args, env)
	cmd.Stdout = &output
	cmd.Stderr = &output
	model.mu.Lock()
	began := time.Now()
	err = cmd.Start()
	if err == nil {
		model.pid = cmd.Process.Pid
	}
	model.mu.Unlock()
	if err == nil {
		err = cmd.Wait()
	}
	model.mu.Lock()
	defer model.mu.Unlock()
	if err == nil && !model.echoed {
		err = fmt.Errorf("it did not bring back the results of %s", textutil.Count(steps, "call"))
	}
	if err != nil {
		return sample{}, fmt.Errorf("%s: %w; it said: %s", p.name, err, textutil.Brief(output.String(), 300))
	}
	s := sample{
		start:     millis(model.first.Sub(began)),
		peak:      model.peak,
		own:       model.own,
		kilobytes: float64(model.size) / 1000,
	}
	if steps > 0 {
		s.step = millis(model.last.Sub(model.first)) / float64(steps)
	}
	return s, nil
}
