package mcpserve

import (
	"context"
	"sync"

	"github.com/tidwall/gjson"
)

// inFlight lets a client cancel its requests that are not yet answered, whether they wait or run.
type inFlight struct {
	cancels sync.Map // from an id, as JSON, to a *context.CancelFunc
}

// begin returns the context for the message with that id. By the time of end, the client may have used the id again.
func (f *inFlight) begin(ctx context.Context, id string) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancel(ctx)
	if id != "" {
		f.cancels.Store(id, &cancel)
	}
	return ctx, func() {
		f.cancels.CompareAndDelete(id, &cancel)
		cancel()
	}
}

// cancel takes the params of notifications/cancelled.
func (f *inFlight) cancel(params gjson.Result) {
	if cancel, found := f.cancels.Load(params.Get("requestId").Raw); found {
		(*cancel.(*context.CancelFunc))()
	}
}
