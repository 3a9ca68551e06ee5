package ask

import (
	"context"
	"io"
	"testing"
)

func TestConfirmNeedsAUserWhoSaysYes(t *testing.T) {
	answering := func(answer string, err error) Func {
		return func(context.Context, Question) (string, error) { return answer, err }
	}
	for name, user := range map[string]Func{"yes": answering(Yes.Key, nil), "no": answering(No.Key, nil), "failed": answering(Yes.Key, io.EOF), "absent": nil} {
		if got := user.Confirm(t.Context(), "", "Go on?"); got != (name == "yes") {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
