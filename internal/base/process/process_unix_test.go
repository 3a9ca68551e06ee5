//go:build unix

package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestStopEndsADescendantThatIgnoresTheSignal(t *testing.T) {
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd := Command([]string{"sh", "-c", `(trap '' TERM; echo started; sleep 600) & wait`}, nil)
	cmd.Stdout = input
	tree, err := Start(cmd)
	input.Close()
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(output)
	if line, _ := lines.ReadString('\n'); line != "started\n" {
		t.Errorf("it wrote %q", line)
	}
	tree.Stop()
	_ = output.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := lines.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("something still holds the output: %v", err)
	}
}

func TestAPipedProgramsExitIsExplained(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := StartPiped(Command([]string{"sh", "-c", `cat; echo sorry >&2; exit 3`}, nil), log)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = p.Stdin.WriteString("hello")
	p.Stdin.Close()
	echo, _ := io.ReadAll(p.Stdout)
	<-p.Exited()
	<-p.stderrClosed
	got := fmt.Sprintf("%s, %v, %s, %t", echo, p.ExitReason(), p.StderrTail(), p.Close())
	if got != "hello, it exited (exit status 3), sorry, true" {
		t.Error(got)
	}
}
