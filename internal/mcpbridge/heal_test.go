package mcpbridge

import (
	"slices"
	"testing"
	"time"
)

func TestBackoffDoublesUpToItsLimitAndEndsAtALogin(t *testing.T) {
	var b backoff
	var waits []int
	now := time.Now()
	for range 8 {
		seconds := 0
		for ; b.begin(t.Context(), now, "") == nil; seconds++ {
			now = now.Add(time.Second)
		}
		b.end(now)
		waits = append(waits, seconds)
	}
	if want := []int{1, 2, 4, 8, 16, 32, 60, 60}; !slices.Equal(waits, want) {
		t.Errorf("got %v, want %v", waits, want)
	}
	if b.begin(t.Context(), now, "") != nil || b.begin(t.Context(), now, "new token") == nil {
		t.Error("only a login should end the wait")
	}
}

func TestKeyOrderIsNoChangeOfADefinition(t *testing.T) {
	pinned := []byte(`{"a":{"b":1,"c":2}}`)
	if !sameDefinition(pinned, []byte(`{"a": {"c":2,"b":1}}`)) || sameDefinition(pinned, []byte(`{"a":{"b":2,"c":1}}`)) {
		t.Error("only the values should count")
	}
}
