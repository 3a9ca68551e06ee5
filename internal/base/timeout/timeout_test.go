package timeout

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPauseKeepsTheTimeThatWasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := errors.New("late")
		outer, stopOuter := With(t.Context(), 20*time.Second, late)
		defer stopOuter()
		inner, stopInner := With(outer, 10*time.Second, late)
		defer stopInner()

		time.Sleep(7 * time.Second)
		first := Pause(inner)
		second := Pause(inner)
		time.Sleep(time.Hour)
		first()
		time.Sleep(time.Hour)
		second()

		resumed := time.Now()
		<-inner.Done()
		if waited := time.Since(resumed); waited != 3*time.Second || !errors.Is(context.Cause(inner), late) {
			t.Errorf("the inner one ended after %s with %v", waited, context.Cause(inner))
		}
		<-outer.Done()
		if waited := time.Since(resumed); waited != 13*time.Second {
			t.Errorf("the outer one ended after %s", waited)
		}
	})
}

func TestRenewingKeepsWorkAliveForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, stop := With(t.Context(), time.Minute, nil)
		defer stop()
		for ctx.Err() == nil {
			Renew(ctx)
			time.Sleep(45 * time.Second)
		}
		if took := time.Since(began); took < renewedFor || took > renewedFor+2*time.Minute {
			t.Errorf("it ended after %s", took)
		}
	})
}
