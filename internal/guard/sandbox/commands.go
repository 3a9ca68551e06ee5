package sandbox

import (
	"regexp"
	"sync"

	"agentchat/internal/base/process"
)

// commandName is the name under which agentchat launches a confined command, and keeps it.
const commandName = "agentchat-confined"

// Activity is process.Activity, where some of the commands may be confined.
func Activity() string { return process.Activity(commandName) }

// CanConfine says why commands cannot be confined here, or returns nil. The first call finds out by trying.
func CanConfine() error { return canConfine() }

var canConfine = sync.OnceValue(tryConfining)

// The kernel does not tell who was refused what, so only the command's own words can.
var denial = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)read-only file|erofs|permission denied|eacces|not permitted|eperm|resource busy|` +
		`ebusy|cross-device|unreachable|enetunreach|refused|resolve|resolution|dns error|eai_again|enotfound|` +
		`connect|no such (file|host|process)|enoent|not found|` + hiddenWords)
})

// hiddenWords are in every hidden file. An error in their place would stop git diff, and whatever loads a .env.
const hiddenWords = "hidden by agentchat's sandbox"

// ExplainCommand returns what to tell the model about a confined command that failed.
func ExplainCommand(output string) string {
	if !denial().MatchString(output) {
		return "(it ran in the sandbox; sandbox: false asks to run it outside)"
	}
	return "The sandbox may have caused this: it has no network, hides secrets and the user's other files, and " +
		"keeps .git and all outside the root read-only. If so, sandbox: false asks the user to run it outside."
}
