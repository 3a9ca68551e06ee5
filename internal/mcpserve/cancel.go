package mcpserve

import (
	"context"
	"fmt"
	"sync"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

// errAnswerWanted ends a request whose client still waits for what it has come to.
var errAnswerWanted = fmt.Errorf("%w by the client", context.Canceled)

// inFlight lets a client cancel its requests that are not yet answered, whether they wait or run.
type inFlight struct {
	cancels sync.Map // from an id, as JSON, to a *context.CancelCauseFunc
}

// begin returns the context for the message with that id. By the time of end, the client may have used the id again.
func (f *inFlight) begin(ctx context.Context, id string) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if id != "" {
		f.cancels.Store(id, &cancel)
	}
	return ctx, func() {
		f.cancels.CompareAndDelete(id, &cancel)
		cancel(nil)
	}
}

// cancel takes the params of notifications/cancelled.
func (f *inFlight) cancel(params gjson.Result) {
	var cause error
	if params.Get(tools.AnswerKey).Bool() {
		cause = errAnswerWanted
	}
	if cancel, found := f.cancels.Load(params.Get("requestId").Raw); found {
		(*cancel.(*context.CancelCauseFunc))(cause)
	}
}
