package coach

import (
	"github.com/tidwall/gjson"

	"agentchat/internal/agent/repeat"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// takenBack is the result of a call that could not help. The model is asked again without that tool, and never sees
// the attempt, which it would copy. Saved chats hold these words.
const takenBack = "this call could not help, so it was not run"

// review mends the slips in a call, or takes it back.
func (c Coach) review(call *loop.Call, turn *progress, messages []*loop.Message) {
	tool := tools.Find(turn.offered, call.Name)
	if tool == nil || call.Problem != "" {
		return
	}
	args := withZones(tool, rawjson.Members(gjson.ParseBytes(call.Args)))
	if writes(tool) && c.Serves(tool) {
		mend := mender{c.Folder, messages}
		args = mend.withEdit(mend.withDestination(args))
		if edits(tool) && (mend.isMissing(args.Get(pathArgument).Str) || mend.empties(args)) {
			call.Problem = takenBack
		}
	}
	call.Args = rawjson.Compact(args.String())
	if !c.AllowRepeats && turn.isInVain(tool, *call) || turn.batch.overruns(tool, *call, turn.question) {
		call.Problem = takenBack
	}
}

// isInVain reports whether call repeats one that has just failed, or a write that has just worked. The world outside
// may have changed meanwhile, and a command may be waiting for it.
func (p *progress) isInVain(tool *tools.Tool, call loop.Call) bool {
	isRepeat := tool == p.latest && repeat.Same(p.latestArgs, call.Args)
	return isRepeat && (writes(tool) || p.justFailed) && !tool.OpenWorld && !mayPoll(tool, call)
}

func (p *progress) takeBack(calls []loop.Call) {
	for _, call := range calls {
		p.takenBack = append(p.takenBack, call.Name)
		tool := tools.Find(p.offered, call.Name)
		p.wantedWrite = p.wantedWrite || tool != nil && writes(tool)
	}
}

// isTakenBack reports whether the message at i is such an attempt, or its result.
func isTakenBack(messages []*loop.Message, i int) bool {
	if messages[i].Role == loop.Tool {
		i--
	}
	pair := messages[max(i, 0):min(i+2, len(messages))]
	isAlone := len(pair) == 2 && len(pair[0].Calls) == 1 && pair[1].Briefings == nil
	return isAlone && pair[0].Calls[0].Problem == takenBack
}
