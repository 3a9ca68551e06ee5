package process

import (
	"bytes"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestADaemonEndsWithItsSession(t *testing.T) {
	var output bytes.Buffer
	cmd := Shell(`(setsid env -i sh -c 'echo $$; exec sleep 600' &) | head -1; exit 3`)
	session, err := StartSession(t.Context(), cmd, &output)
	if err != nil {
		t.Fatal(err)
	}
	code, _ := session.Wait()
	pid, err := strconv.Atoi(strings.TrimSpace(output.String()))
	if code != 3 || err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("exit code %d, and process %q is left", code, &output)
	}
}
