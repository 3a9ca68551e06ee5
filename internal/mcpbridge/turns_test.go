package mcpbridge

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"agentchat/internal/tools"
)

func TestTurnsAreTakenInOrderOfArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &callTable{oneCaller: true}
		ann, bob, cy := &tools.Caller{}, &tools.Caller{}, &tools.Caller{}
		first, _ := table.admit(t.Context(), ann, time.Hour)
		impatient, giveUp := context.WithCancel(t.Context())
		var order []int
		for i, caller := range []*tools.Caller{cy, bob, ann, cy} {
			ctx := t.Context()
			if i == 0 {
				ctx = impatient
			}
			go func() {
				if call, err := table.admit(ctx, caller, time.Hour); err == nil {
					order = append(order, i)
					table.remove(call)
				}
			}()
			synctest.Wait()
		}
		giveUp()
		synctest.Wait()
		table.remove(first)
		synctest.Wait()
		if !slices.Equal(order, []int{1, 2, 3}) {
			t.Errorf("the order was %v", order)
		}
	})
}

func TestAnUnansweredQuestionGivesWay(t *testing.T) {
	for _, private := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			table := &callTable{oneCaller: true}
			ann := &tools.Caller{Private: private}
			asking, _ := table.admit(t.Context(), ann, time.Minute)
			question, withdraw := context.WithCancel(t.Context())
			defer table.noteQuestion(ann, withdraw)()
			context.AfterFunc(question, func() { table.remove(asking) })
			began := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			_, err := table.admit(ctx, &tools.Caller{}, time.Minute)
			if (err == nil) != private || time.Since(began) < time.Minute {
				t.Errorf("private %v: got %v after %s", private, err, time.Since(began))
			}
		})
	}
}
