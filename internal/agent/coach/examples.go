package coach

import (
	"fmt"

	"agentchat/internal/tools"
)

// A small model is sensitive to the words here, so run `make eval` after changing them.

const choices = `- %[1]s(text: string): Give the user your final reply, in their language.
- %[2]s(text: string): Tell the user that what they ask about is not there, or that none of these tools can do it.

Each reply of yours is one call, as JSON: {"tool": NAME, "arguments": {…}}. You then get its result.
The tools are real. Use them to look things up and to make changes, one step at a time.
Paths are relative to the working folder. Never say that you did what no tool has done.`

// examples teach what rules do not: a small model imitates, and ignores advice. Their names are made up.
const examples = `

Examples, with other tools:

pool.txt has the text "Opens at 7". My request: When does the pool open?
{"tool": "%[1]s", "arguments": {"text": "pool.txt says that it opens at 7."}}

pool.txt has the text "Opens at 7". My request: 桑拿几点开门？
{"tool": "%[2]s", "arguments": {"text": "pool.txt 里没有桑拿的时间。"}}

My request: Which song did I say I liked?
{"thought": "A question. I have not been shown that. The tool find_songs can tell.", ` +
	`"tool": "find_songs", "arguments": {"query": "liked"}}

My request: Print that.
{"thought": "An action: print. None of my tools prints.", ` +
	`"tool": "%[2]s", "arguments": {"text": "I cannot print, so nothing was printed."}}

off.txt has the text "lamp, fan". My request: Switch off what off.txt lists.
{"tool": "switch_off", "arguments": {"name": "lamp"}}
Result: OK
{"thought": "The lamp is done. The fan is left.", "tool": "switch_off", "arguments": {"name": "fan"}}
Result: Error: give the room too, as in hall/fan
{"thought": "That failed for lack of the room. I change the name to hall/fan.", ` +
	`"tool": "switch_off", "arguments": {"name": "hall/fan"}}
Result: OK
{"thought": "The lamp and the fan are done. Nothing is left.", "tool": "%[1]s", "arguments": {"text": "Both are off."}}`

func constrainedRules(offered []*tools.Tool) string {
	text := choices
	if canHarm(offered) {
		text += examples
	}
	return fmt.Sprintf(text, answerName(offered), declineName(offered))
}
