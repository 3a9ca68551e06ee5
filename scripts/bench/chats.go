package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// A chat is several turns with one process of a program.
type chat struct {
	program  program
	job      job
	messages []string
	answered <-chan struct{}
}

// command returns the program with its settings. args replace those for a single turn.
func (c chat) command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	_, env, err := c.program.prepare(c.job)
	return c.job.command(ctx, c.program.path, args, env), err
}

// chatByStdin gives agentchat a message a line.
func chatByStdin(flags ...string) func(context.Context, chat) error {
	return func(ctx context.Context, c chat) error {
		args := append(serverFlags(c.job), "--context-window", strconv.Itoa(contextWindow))
		cmd, err := c.command(ctx, append(args, flags...)...)
		if err != nil {
			return err
		}
		cmd.Stdin = strings.NewReader(strings.Join(c.messages, "\n") + "\n")
		if said, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w; it said: %s", err, textutil.Brief(string(said), 300))
		}
		return nil
	}
}

// chatByTerminal types into crush, whose run command cannot go on with a chat.
func chatByTerminal(ctx context.Context, c chat) error {
	// Nothing outside its screen says that it is ready, or idle. A turn that comes too early fails the model's checks.
	const startPause, turnPause = 8 * time.Second, 500 * time.Millisecond
	cmd, err := c.command(ctx, "--yolo")
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		return err
	}
	defer terminal.Close()
	defer stop(cmd)
	closed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, terminal)
		close(closed)
	}()
	time.Sleep(startPause)
	for _, message := range c.messages {
		if _, err := io.WriteString(terminal, message+"\r"); err != nil {
			return err
		}
		select {
		case <-c.answered:
			time.Sleep(turnPause)
		case <-closed:
			return errors.New("it closed its terminal")
		}
	}
	return nil
}

// chatByHTTP uses opencode's server, as its own terminal does.
func chatByHTTP(ctx context.Context, c chat) error {
	cmd, err := c.command(ctx, "serve", "--hostname", "127.0.0.1", "--port", "0")
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer stop(cmd)
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	origin := ""
	for lines := bufio.NewScanner(output); origin == "" && lines.Scan(); {
		origin = address.FindString(lines.Text())
	}
	if origin == "" {
		return errors.New("its server did not start")
	}
	session, err := post(ctx, origin+"/session", object{})
	if err != nil {
		return err
	}
	url := origin + "/session/" + session.Get("id").Str + "/message"
	for _, message := range c.messages {
		if _, err := post(ctx, url, object{"parts": []object{{"type": "text", "text": message}}}); err != nil {
			return err
		}
	}
	return nil
}

func post(ctx context.Context, url string, body object) (answer gjson.Result, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(rawjson.Encode(body)))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, textutil.Brief(string(text), 300))
	}
	return gjson.ParseBytes(text), err
}

// stop ends a program. Its stubs end when their input closes.
func stop(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}
