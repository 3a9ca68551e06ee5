package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
)

const (
	olderRevision  = "2025-06-18"
	newestRevision = "2026-07-28"
)

// listen starts a server and returns the URL that it prints. The caller interrupts it.
func listen(cmd *exec.Cmd) (url string, _ error) {
	pipe, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return "", err
	}
	stderr := bufio.NewReader(pipe)
	var said string
	for err == nil { // the gateway may speak of its servers first
		var line string
		line, err = stderr.ReadString('\n')
		if _, address, ok := strings.Cut(strings.TrimSpace(line), "http://"); ok {
			go func() { _, _ = io.Copy(os.Stderr, stderr) }() // a full pipe would stall the server
			return "http://" + address, nil
		}
		said += line
	}
	return "", errors.Join(fmt.Errorf("the server printed no URL: %s", said), cmd.Wait())
}

func interrupt(cmd *exec.Cmd) error { return errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()) }

// A webClient is a bare HTTP client with a connection of its own.
type webClient struct {
	http   *http.Client
	url    string
	modern bool
	header http.Header
	id     int // of the last request
}

func newWebClient(url string, modern bool) *webClient {
	header := http.Header{
		"Content-Type":         {"application/json"},
		"Accept":               {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {olderRevision},
	}
	if modern {
		header.Set("Mcp-Protocol-Version", newestRevision)
	}
	client := &http.Client{Transport: &http.Transport{}, Timeout: 30 * time.Second}
	return &webClient{http: client, url: url, modern: modern, header: header}
}

// greet opens a session, if the client's revision has them.
func (c *webClient) greet(ctx context.Context) error {
	if c.modern {
		return nil
	}
	if _, err := c.ask(ctx, "initialize", greeting()); err != nil {
		return err
	}
	_, err := c.post(ctx, object{"method": "notifications/initialized"})
	return err
}

func (c *webClient) call(ctx context.Context, tool string, args object) ([]byte, error) {
	params := object{"name": tool, "arguments": args}
	if c.modern {
		c.header.Set("Mcp-Method", "tools/call")
		c.header.Set("Mcp-Name", tool)
		params["_meta"] = object{
			"io.modelcontextprotocol/protocolVersion":    newestRevision,
			"io.modelcontextprotocol/clientCapabilities": object{},
		}
	}
	return c.ask(ctx, "tools/call", params)
}

func (c *webClient) ask(ctx context.Context, method string, params object) ([]byte, error) {
	c.id++
	return c.post(ctx, object{"id": c.id, "method": method, "params": params})
}

func (c *webClient) post(ctx context.Context, message object) ([]byte, error) {
	message["jsonrpc"] = "2.0"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(rawjson.Encode(message)))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		c.header.Set("Mcp-Session-Id", session)
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return body, fmt.Errorf("%s: %.300s", response.Status, body)
	}
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return lastEvent(body), err
	}
	return body, err
}

// lastEvent returns the data that ends a stream, which is the answer.
func lastEvent(stream []byte) (last []byte) {
	for line := range bytes.Lines(stream) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			last = bytes.TrimSpace(data)
		}
	}
	return last
}
