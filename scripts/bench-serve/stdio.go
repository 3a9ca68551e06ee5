package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
)

// stdio is a bare client. After its first error it does nothing.
type stdio struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	id  int
	err error
}

// launch starts a server and greets it. The caller closes the client.
func launch(cmd *exec.Cmd) (*stdio, error) {
	cmd.Stderr = &bytes.Buffer{} // shown only with a failure
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	s := &stdio{cmd: cmd, in: in, out: bufio.NewReaderSize(out, 1<<20)}
	s.ask("initialize", greeting())
	s.send(object{"method": "notifications/initialized"})
	return s, nil
}

func greeting() object {
	return object{
		"protocolVersion": olderRevision,
		"capabilities":    object{},
		"clientInfo":      object{"name": "bench", "version": "1"},
	}
}

// close waits for the server to end, and returns the client's first error too.
func (s *stdio) close() error {
	if err := errors.Join(s.err, s.in.Close(), s.cmd.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, s.cmd.Stderr)
	}
	return nil
}

func (s *stdio) send(message object) {
	message["jsonrpc"] = "2.0"
	if s.err == nil {
		s.err = json.NewEncoder(s.in).Encode(message)
	}
}

func (s *stdio) ask(method string, params object) (answer []byte) {
	s.id++
	s.send(object{"id": s.id, "method": method, "params": params})
	for s.err == nil {
		answer, s.err = s.out.ReadBytes('\n')
		if !isNotification(answer) {
			break
		}
	}
	return answer
}

// isNotification looks at the beginning alone, so that a large answer is not parsed while it is timed.
func isNotification(message []byte) bool {
	return bytes.Contains(message[:min(len(message), 64)], []byte(`"method":"notifications/`))
}
