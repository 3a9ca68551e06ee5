package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentchat/internal/base/process"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

const (
	maxRunningJobs = 16
	maxJobs        = 64              // beyond this, the oldest that has ended is forgotten
	checkWait      = 2 * time.Second // for news, so that a model that polls does not spin
)

// A job is a command that runs in the background.
type job struct {
	id       string
	started  time.Time
	output   *transcript
	session  *process.Session
	stop     context.CancelFunc
	checks   atomic.Int64
	confined bool
}

func (j *job) hasEnded() bool {
	select {
	case <-j.session.Done():
		return true
	default:
		return false
	}
}

type jobTable struct {
	mu   sync.Mutex
	jobs []*job // oldest first
}

// add gives j an id and has it started, if there is room.
func (t *jobTable) add(j *job, start func() (*process.Session, error)) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var running []string
	for _, other := range t.jobs {
		if !other.hasEnded() {
			running = append(running, other.id)
		}
	}
	if len(running) >= maxRunningJobs {
		return fmt.Errorf("the limit is %d running jobs; stop one with check_command: %s",
			maxRunningJobs, strings.Join(running, ", "))
	}
	j.session, err = start()
	if err != nil {
		return err
	}
	for j.id == "" || t.index(j.id) >= 0 {
		j.id = "job_" + strings.ToLower(rand.Text()[:4])
	}
	if len(t.jobs) == maxJobs {
		oldest := slices.IndexFunc(t.jobs, (*job).hasEnded)
		t.jobs[oldest].stop() // frees its timer
		t.jobs = slices.Delete(t.jobs, oldest, oldest+1)
	}
	t.jobs = append(t.jobs, j)
	return nil
}

func (t *jobTable) index(id string) int {
	return slices.IndexFunc(t.jobs, func(j *job) bool { return j.id == id })
}

// find returns nil if there is no such job.
func (t *jobTable) find(id string) *job {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := t.index(id); i >= 0 {
		return t.jobs[i]
	}
	return nil
}

func (t *jobTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		j.stop()
	}
	for _, j := range t.jobs {
		<-j.session.Done()
	}
}

// JobsURI names the resource that lists the jobs, as JobStates.
const JobsURI = "file://workspace/jobs"

// A JobState says whether a job can still change anything.
type JobState struct {
	ID      string    `json:"id"`
	Running bool      `json:"running"`
	Ended   time.Time `json:"ended,omitzero"` // when the last of its processes was gone
	// Activity changes whenever a running job writes a byte or starts a program. It is "" if that cannot be known.
	Activity string `json:"activity,omitempty"`
}

func (t *jobTable) states(activity string) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	states := []JobState{}
	for _, j := range t.jobs {
		ended := j.session.Ended()
		state := JobState{ID: j.id, Running: ended.IsZero(), Ended: ended}
		if state.Running {
			state.Activity = activity
		}
		states = append(states, state)
	}
	return rawjson.Encode(states)
}

// Offer returns the list of jobs. Reading it takes none of their output.
func (s *Shell) Offer() offer.Set {
	const mime = "application/json"
	return offer.Set{Resources: []offer.Resource{{
		URI: JobsURI, Name: "workspace-jobs", MIME: mime,
		Description: "The background jobs, and when each ended",
		Read: func() (offer.Content, error) {
			return offer.Content{MIME: mime, Data: s.jobs.states(sandbox.Activity())}, nil
		},
		Stamp: func() string { return string(s.jobs.states("")) },
	}}}
}

type checkArgs struct {
	ID   string `json:"id" jsonschema:"The job's id"`
	Stop bool   `json:"stop,omitempty" jsonschema:"End the job"`
}

type jobResult struct {
	ID       string `json:"id"`
	State    string `json:"state"` // running, exited or stopped
	ExitCode *int   `json:"exitCode,omitempty"`
	Output   string `json:"output"`
}

func (s *Shell) startJob(line string, limits *tools.Confinement, limit time.Duration) tools.Result {
	ctx, stop := withTimeout(context.Background(), limit)
	j := &job{started: time.Now(), output: newTranscript(s.secrets, s.keys), stop: stop, confined: limits != nil}
	err := s.jobs.add(j, func() (*process.Session, error) { return s.start(ctx, line, limits, j.output) })
	if err != nil {
		stop()
		return tools.Failf("%v", err)
	}
	result := tools.Data(jobResult{ID: j.id, State: "running"})
	return withText(result, j.id+" was started; check_command gives its output")
}

func (s *Shell) check(ctx context.Context, args checkArgs) tools.Result {
	j := s.jobs.find(args.ID)
	if j == nil {
		return tools.Failf("there is no job %q; jobs end with agentchat, so start it again with run_command", args.ID)
	}
	if args.Stop {
		j.stop()
		<-j.session.Done()
	}
	select {
	case <-j.session.Done():
	case <-j.output.changed:
		select { // output comes in bursts, and the last is soon followed by the exit
		case <-j.session.Done():
		case <-time.After(reportEvery):
		}
	case <-time.After(checkWait):
	case <-ctx.Done():
	}
	if ctx.Err() != nil { // nobody would read the output, so it stays for the next check
		return tools.Failf("the check was cancelled")
	}
	return j.report()
}

// report takes the job's new output.
func (j *job) report() tools.Result {
	ended := j.hasEnded()
	data := jobResult{ID: j.id, State: "running", Output: j.output.take(ended)}
	state := fmt.Sprintf("has been running for %s", time.Since(j.started).Round(time.Second))
	var exit, note string
	if ended {
		code, stopped := j.session.Wait()
		data.ExitCode = &code
		exit = exitLine(code)
		data.State = "exited"
		state = "has exited"
		if stopped != nil {
			data.State = "stopped"
			state = "was stopped"
		}
		if errors.Is(stopped, context.Canceled) { // it was asked for, so it is no failure
			exit = ""
		} else if stopped != nil {
			note = stopped.Error()
		}
		if j.confined && code > 0 {
			note = sandbox.ExplainCommand(data.Output)
		}
	}
	if data.Output == "" {
		state += ", with no new output"
	}
	// The count makes each result differ, so that waiting is never taken for a repeat.
	heading := fmt.Sprintf("%s %s (check %d)", j.id, state, j.checks.Add(1))
	result := tools.Data(data)
	result.Note = note
	return withText(result, exit, heading, note, data.Output)
}
