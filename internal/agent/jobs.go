package agent

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
	"agentchat/internal/tools/shell"
)

const jobsWait = 5 * time.Second

// jobs are the background commands of one chat, which may write between its calls.
type jobs struct {
	running  []string
	origins  map[string]origin
	starting *origin // of a job that has just been started
	activity string  // of their processes, when running was last found out
}

// An origin is how a job began.
type origin struct {
	turn    int
	unasked bool
}

func (j *jobs) expect(o origin) { j.starting = &o }

func jobStates(ctx context.Context, s *scope) (states []shell.JobState) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), jobsWait)
	defer cancel()
	if workspace := s.host.Catalogue.workspace(); workspace != nil {
		content, _ := workspace.Server.Read(ctx, s.caller, shell.JobsURI) // a server that has stopped has no jobs
		_ = json.Unmarshal([]byte(content.Text), &states)
	}
	return states
}

func activityOf(states []shell.JobState) (activity string) {
	for _, state := range states {
		activity += state.Activity
	}
	return activity
}

// quietSinceNow returns a check of whether the jobs are known to have written no byte since the latest endedAt.
func (j *jobs) quietSinceNow(ctx context.Context, s *scope) func() bool {
	before := j.activity
	return func() bool { return before != "" && before == activityOf(jobStates(ctx, s)) }
}

// endedAt finds out which jobs still run. If some did and none does, it returns when the last one ended.
func (j *jobs) endedAt(ctx context.Context, s *scope) (last time.Time) {
	if len(j.running) == 0 && j.starting == nil {
		return last
	}
	states := jobStates(ctx, s)
	j.activity = activityOf(states)
	if j.origins == nil {
		j.origins = map[string]origin{}
	}
	wereRunning := j.running
	j.running = nil
	for i, state := range states {
		if _, isKnown := j.origins[state.ID]; !isKnown && j.starting != nil && i == len(states)-1 {
			j.origins[state.ID] = *j.starting
			wereRunning = append(wereRunning, state.ID)
		}
		switch {
		case !slices.Contains(wereRunning, state.ID):
		case state.Running, j.starting != nil: // one that ended at once may have written after the call's own step
			j.running = append(j.running, state.ID)
		case state.Ended.After(last):
			last = state.Ended
		}
	}
	j.starting = nil
	if j.running != nil {
		return time.Time{}
	}
	return last
}

// stop ends the jobs that match, and reports whether there was one.
func (j *jobs) stop(ctx context.Context, s *scope, matches func(origin) bool) (found bool) {
	for _, id := range j.running {
		if workspace := s.host.Catalogue.workspace(); workspace != nil && matches(j.origins[id]) {
			args := rawjson.Encode(map[string]any{"id": id, "stop": true})
			workspace.Tool("check_command").Run(ctx, tools.Call{Args: args, Author: tools.ByUser, Caller: s.caller})
			found = true
		}
	}
	return found
}
