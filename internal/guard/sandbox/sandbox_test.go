package sandbox

import (
	"os/exec"
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		net          bool
		output, want string
	}{
		{false, "EACCES: permission denied, open '/home/a'", "--sandbox-read"},
		{false, "getaddrinfo EAI_AGAIN example.com", "no network"},
		{true, "[Errno 13] Permission denied", "--sandbox-write"},
		{true, "getaddrinfo EAI_AGAIN example.com", ""},
		{false, "no such order", ""},
	} {
		if got := (Policy{Net: c.net}).Explain(c.output); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnOlderKernelIsDescribedWithItsGap(t *testing.T) {
	if old, recent := describe(abiScopes-1), describe(abiScopes); !strings.Contains(old, "not signals") || !strings.Contains(recent, "and signals") {
		t.Errorf("got %q and %q", old, recent)
	}
}

func TestWhatCannotBeConfinedIsAnError(t *testing.T) {
	want := "command not found"
	if _, err := Describe(); err != nil {
		want = "no sandbox can be enforced"
	}
	if _, err := (Policy{}).Confine(exec.Command("./no-such-server")); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}
