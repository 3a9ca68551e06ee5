package term

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

// Compose has the user write a message in their own editor, starting from draft.
func (t *Terminal) Compose(draft string) (string, error) {
	if !t.Interactive() {
		return "", errors.New("/edit needs a terminal")
	}
	words, err := editorCommand()
	if err != nil {
		return "", fault.WithHint(err, "check $EDITOR")
	}
	file, err := os.CreateTemp("", "agentchat-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(draft)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = t.editor().runProgram(exec.Command(words[0], append(words[1:], file.Name())...))
	}

	text, readErr := store.ReadText(file.Name())
	message := strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if readErr != nil || err != nil && message != draft {
		err = fmt.Errorf("the editor failed: %w", cmp.Or(err, readErr))
		return "", fault.WithHint(err, "what you wrote is in "+file.Name())
	}
	_ = os.Remove(file.Name())
	if err != nil {
		return "", fault.WithHint(fmt.Errorf("the editor failed: %w", err), "check $EDITOR")
	}
	if message == "" {
		return "", errors.New("the message is empty, so nothing was sent")
	}
	return message, nil
}

func editorCommand() ([]string, error) {
	fallback := "vi"
	if runtime.GOOS == "windows" {
		fallback = "notepad"
	}
	visual := strings.TrimSpace(os.Getenv("VISUAL"))
	editor := strings.TrimSpace(os.Getenv("EDITOR"))
	return textutil.SplitWords(cmp.Or(visual, editor, fallback))
}
