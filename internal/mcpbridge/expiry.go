package mcpbridge

import (
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// zeroTTL stands for a ttlMs of 0, which most servers send by default. It saves listing twice at each start.
	zeroTTL = time.Second
	maxTTL  = 24 * time.Hour
	// relistWait is how long an expired list is still used if reading it again fails.
	relistWait = time.Minute
)

// listExpiry holds when each kind of list goes stale by its ttlMs.
type listExpiry struct {
	mu    sync.Mutex
	times map[uint32]time.Time
}

// lifetime returns how long a page of a list stays fresh, and false if it does until the server says otherwise.
func lifetime(page gjson.Result, announcesChanges bool) (time.Duration, bool) {
	ttl := page.Get("ttlMs")
	switch {
	case ttl.Type != gjson.Number:
		return 0, false
	case ttl.Num <= 0:
		return zeroTTL, !announcesChanges
	}
	return time.Duration(min(ttl.Num, float64(maxTTL.Milliseconds()))) * time.Millisecond, true
}

// shorten makes kind expire within ttl.
func (e *listExpiry) shorten(kind uint32, ttl time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.times == nil {
		e.times = map[uint32]time.Time{}
	}
	end := time.Now().Add(ttl)
	if earlier, set := e.times[kind]; !set || end.Before(earlier) {
		e.times[kind] = end
	}
}

// renew is called as kinds are about to be read again.
func (e *listExpiry) renew(kinds uint32) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for kind := range e.times {
		if kinds&kind != 0 {
			delete(e.times, kind)
		}
	}
}

func (e *listExpiry) expired() (kinds uint32) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for kind, end := range e.times {
		if !time.Now().Before(end) {
			kinds |= kind
		}
	}
	return kinds
}

// announces reports whether the server says when a list of that kind changes.
func (c *conn) announces(kind uint32) bool {
	capabilities := c.info.Capabilities
	switch kind {
	case toolList:
		return capabilities.Tools != nil && capabilities.Tools.ListChanged
	case resourceList:
		return capabilities.Resources != nil && capabilities.Resources.ListChanged
	}
	return capabilities.Prompts != nil && capabilities.Prompts.ListChanged
}
