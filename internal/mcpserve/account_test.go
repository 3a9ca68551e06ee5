package mcpserve

import (
	"slices"
	"testing"
	"time"
)

func TestLimitsAreForEachToken(t *testing.T) {
	_, relay := newStalling()
	all := &sessions{relay: relay, life: t.Context(), limit: 2, idle: time.Hour}
	defer all.closeAll()
	enter := func(token, id string) *client {
		c, _ := all.enter(sessionKey{token, id}, true)
		return c
	}
	ann, annAgain, bob := enter("ann", "1"), enter("ann", "2"), enter("bob", "3")
	if enter("ann", "4") != nil || bob == nil {
		t.Fatal("sessions are not counted by token")
	}
	if !ann.slots.TryAcquire(maxOpen) || annAgain.slots.TryAcquire(1) || !bob.slots.TryAcquire(1) {
		t.Fatal("open requests are not counted by token")
	}
	ann.slots.Release(maxOpen)
	bob.slots.Release(1)

	var dropped []string
	hold := func(c *client, name string) { (&Exchange{client: c}).Hold(func() { dropped = append(dropped, name) }) }
	hold(bob, "bob's")
	hold(ann, "ann's first")
	for range maxHeld {
		hold(annAgain, "ann's later")
	}
	if !slices.Equal(dropped, []string{"ann's first"}) {
		t.Errorf("dropped %q", dropped)
	}

	all.end(sessionKey{"ann", "1"}, false)
	if enter("ann", "5") == nil {
		t.Error("an ended session still counts")
	}
	if !enter("", "").anonymous || enter("ann", "").anonymous || enter("", "6").anonymous {
		t.Error("only a client with neither token nor session is anonymous")
	}
}
