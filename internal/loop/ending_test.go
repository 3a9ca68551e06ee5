package loop

import (
	"errors"
	"testing"
)

func TestOnlyANormalEndIsAnAnswer(t *testing.T) {
	for _, c := range []struct {
		reply    string
		ending   Ending
		requests int
	}{
		{"half", TooLong, 1}, {"half", Filtered, 1}, {"half", Malformed, 1}, {"half", "abort", 1},
		{"call", Filtered, 1}, {"call", TooLong, 1 + maxCutCalls},
	} {
		s := &script{replies: []string{c.reply}, ending: c.ending}
		answer, err := s.turn(t.Context(), 1)
		if answer != "" || !errors.Is(err, ErrIncomplete) || !s.end.Failed || len(s.requests) != c.requests {
			t.Errorf("%v gave %q and %v after %d requests", c, answer, err, len(s.requests))
		}
		if s.messages[1].Ending != c.ending {
			t.Errorf("%v: the history lacks the part that came", c)
		}
	}
}

func TestCutsAreTakenBackUnlessTheRequestWorks(t *testing.T) {
	for last, want := range map[string]int{"fail": 1, "overflow": 1, "fine": 0} {
		s := &script{replies: []string{"overflow", last}}
		_, _ = s.turn(t.Context(), 3)
		if s.unfits != want {
			t.Errorf("after %s, the cuts were taken back %d times", last, s.unfits)
		}
	}
}
