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
	turnOf   map[string]int // in which each began
	starting int            // the turn of a job that has just been started, or 0
}

func (j *jobs) expect(turn int) { j.starting = turn }

// endedAt finds out which jobs still run. If some did and none does, it returns when the last one ended.
func (j *jobs) endedAt(ctx context.Context, s *scope) (last time.Time) {
	if len(j.running) == 0 && j.starting == 0 {
		return last
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), jobsWait)
	defer cancel()
	var states []shell.JobState
	if workspace := s.host.Catalogue.workspace(); workspace != nil {
		content, _ := workspace.Server.Read(ctx, s.caller, shell.JobsURI) // a server that has stopped has no jobs
		_ = json.Unmarshal([]byte(content.Text), &states)
	}
	if j.turnOf == nil {
		j.turnOf = map[string]int{}
	}
	wereRunning := j.running
	j.running = nil
	for i, state := range states {
		if _, isKnown := j.turnOf[state.ID]; !isKnown && j.starting > 0 && i == len(states)-1 {
			j.turnOf[state.ID] = j.starting
			wereRunning = append(wereRunning, state.ID)
		}
		switch {
		case !slices.Contains(wereRunning, state.ID):
		case state.Running, j.starting > 0: // one that ended at once may have written after the call's own step
			j.running = append(j.running, state.ID)
		case state.Ended.After(last):
			last = state.Ended
		}
	}
	j.starting = 0
	if j.running != nil {
		return time.Time{}
	}
	return last
}

// stop ends the jobs that began in those turns.
func (j *jobs) stop(ctx context.Context, s *scope, turns []int) {
	workspace := s.host.Catalogue.workspace()
	for _, id := range j.running {
		if workspace != nil && slices.Contains(turns, j.turnOf[id]) {
			args := rawjson.Encode(map[string]any{"id": id, "stop": true})
			workspace.Tool("check_command").Run(ctx, tools.Call{Args: args, Author: tools.ByUser, Caller: s.caller})
		}
	}
}
