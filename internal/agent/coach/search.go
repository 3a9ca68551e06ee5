package coach

import (
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

var (
	searchName = textutil.Pattern(`(?i)search|find|grep`)
	// A few words such as "No matches found", or JSON with no value in it.
	emptyResult = textutil.Pattern(`(?i)^(?:no (?:\w+ ){0,2}(?:found|matches|results)\.?|(?:"\w+":|[\s\[\]{},])*)$`)
)

// foundNothing reports whether tool is a server's search, and result is an empty one.
func foundNothing(tool *tools.Tool, result tools.Result) bool {
	isSearch := tool.Server != nil && searchName().MatchString(tool.OwnName)
	return isSearch && !result.Failed && emptyResult().MatchString(result.Unwrapped().String())
}
