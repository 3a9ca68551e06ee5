package locale

import "sync/atomic"

// Like its language, whether a process is a chat holds for all that it says, so no caller passes it down.
var isChat atomic.Bool

// EnterChat says that the user can type slash commands, until leave is called.
func EnterChat() (leave func()) {
	isChat.Store(true)
	return func() { isChat.Store(false) }
}

// InChat picks a wording. Only the first may name a slash command or "this chat", which a flow, a test,
// -p and the gateway do not have. It does not translate.
func InChat(wording, elsewhere string) string {
	if isChat.Load() {
		return wording
	}
	return elsewhere
}
