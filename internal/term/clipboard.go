package term

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	clipboardWait   = 3 * time.Second
	maxTerminalCopy = 74_000 // bytes; terminals drop a sequence of over 100,000 without a word
)

// clipboardPrograms returns the commands that may reach the user's clipboard, the likeliest first.
func clipboardPrograms() (commands [][]string) {
	switch {
	case os.Getenv("SSH_TTY") != "": // this machine's clipboard is not the user's
		return nil
	case runtime.GOOS == "darwin":
		return [][]string{{"pbcopy"}}
	case runtime.GOOS == "windows", os.Getenv("WSL_DISTRO_NAME") != "":
		return [][]string{{"clip.exe"}}
	}
	if os.Getenv("WAYLAND_DISPLAY") != "" {
		commands = append(commands, []string{"wl-copy"})
	}
	if os.Getenv("DISPLAY") != "" {
		commands = append(commands, []string{"xclip", "-selection", "clipboard"}, []string{"xsel", "-ib"})
	}
	return commands
}

// copyWithProgram reports whether a program took text for the clipboard.
func copyWithProgram(ctx context.Context, text string) bool {
	ctx, cancel := context.WithTimeout(ctx, clipboardWait)
	defer cancel()
	for _, words := range clipboardPrograms() {
		cmd := exec.CommandContext(ctx, words[0], words[1:]...)
		cmd.WaitDelay = keyWait
		cmd.Stdin = strings.NewReader(text)
		if words[0] == "clip.exe" { // which reads anything else in the console's code page
			cmd.Stdin = transform.NewReader(cmd.Stdin, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder())
		}
		if cmd.Run() == nil {
			return true
		}
	}
	return false
}

// Copy puts text on the clipboard. It is not sure of that if it could only ask the terminal to.
func (s *Screen) Copy(ctx context.Context, text string) (sure bool, err error) {
	text = s.hide(text)
	if copyWithProgram(ctx, text) {
		return true, nil
	}
	return false, s.copyWithTerminal(text)
}

// copyWithTerminal sends text as OSC 52. A terminal does not say whether it took it.
func (s *Screen) copyWithTerminal(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spinner.out == nil {
		return errors.New("there is no clipboard program, and no terminal that could copy")
	}
	if len(text) > maxTerminalCopy {
		return fmt.Errorf("the answer is over the %d bytes that a terminal copies", maxTerminalCopy)
	}
	_, err := fmt.Fprintf(s.err, "\x1b]52;c;%s\a", base64.StdEncoding.EncodeToString([]byte(text)))
	return err
}
