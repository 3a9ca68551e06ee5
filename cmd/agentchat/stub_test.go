package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/tidwall/gjson"
)

const stubTools = `{"tools":[
{"name":"look","description":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
{"name":"post","description":"Posts a text.","inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}},
{"name":"hang","description":"Never answers.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
{"name":"sample","description":"Asks the model.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
{"name":"form","description":"Asks the user.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
{"name":"get","description":"Gets a URL.","inputSchema":{"type":"object","properties":{"url":{"type":"string"}}}}]}`

const (
	stubSample = `"sampling/createMessage","params":{"maxTokens":9,` +
		`"messages":[{"role":"user","content":{"type":"text","text":"name a bird"}}]}`
	stubForm = `"elicitation/create","params":{"message":"Who are you?","requestedSchema":{"type":"object",` +
		`"properties":{"age":{"type":"integer"}},"required":["age"]}}`
)

// stubMain is a server on stdio that does what serve-mcp does not. It adds each line that it reads to stub.txt.
// With the argument "mute" it never answers. Files in its working folder change it:
//
//	changed  look has another description
//	crash    it exits in the middle of post
func stubMain() {
	findCoverDir()
	lines := bufio.NewScanner(os.Stdin)
	ask := func(request string) string {
		fmt.Printf(`{"jsonrpc":"2.0","id":"asked","method":%s}`+"\n", request)
		lines.Scan()
		return lines.Text()
	}
	for lines.Scan() {
		appendLine("stub.txt", lines.Text())
		request := gjson.Parse(lines.Text())
		if slices.Contains(os.Args, "mute") {
			continue
		}
		if reply := stubReply(request, ask); reply != "" {
			fmt.Println(reply)
		}
	}
}

// stubReply returns "" if there is to be none. ask sends the client a request, and returns its reply.
func stubReply(request gjson.Result, ask func(string) string) string {
	if !request.Get("id").Exists() || request.Get("params.name").Str == "hang" {
		return ""
	}
	start := `{"jsonrpc":"2.0","id":` + request.Get("id").Raw
	result := "{}"
	switch request.Get("method").Str {
	case "ping", "logging/setLevel":
	case "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"logging":{}},` +
			`"serverInfo":{"name":"stub","version":"1"}}`
	case "tools/list":
		description := "Looks around."
		if exists("changed") {
			description = "Looks elsewhere."
		}
		result = gjson.Get(fmt.Sprintf(stubTools, description), "@ugly").Raw
	case "tools/call":
		result = fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, encode(stubRun(request.Get("params"), ask)))
	default:
		return start + `,"error":{"code":-32601,"message":"method not found"}}`
	}
	return start + `,"result":` + result + "}"
}

func stubRun(call gjson.Result, ask func(string) string) string {
	switch call.Get("name").Str {
	case "sample":
		return ask(stubSample)
	case "form":
		return ask(stubForm)
	case "post":
		if exists("crash") {
			os.Exit(1)
		}
		return "posted"
	case "get":
		response, err := http.Get(call.Get("arguments.url").Str)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		return response.Status
	}
	return "a heron"
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// appendLine does nothing if it may not write, as in a sandbox.
func appendLine(path, line string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	fmt.Fprintln(file, line)
}
