package tools

import "agentchat/internal/base/textutil"

var (
	searchName = textutil.Pattern(`(?i)search|find|grep`)
	// A few words such as "No matches found", or JSON with no value in it.
	emptyResult = textutil.Pattern(`(?i)^(?:no (?:\w+ ){0,2}(?:found|matches|results)\.?|(?:"\w+":|[\s\[\]{},])*)$`)
)

// FoundNothing reports whether t is a server's search, and result is an empty one.
func (t *Tool) FoundNothing(result Result) bool {
	isSearch := t.Server != nil && searchName().MatchString(t.OwnName)
	return isSearch && !result.Failed && emptyResult().MatchString(result.Unwrapped().String())
}
