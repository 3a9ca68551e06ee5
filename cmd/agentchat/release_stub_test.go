package main

import (
	"bufio"
	_ "embed"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// stubFlag starts the server that the release's files were written with. Pins and masks are kept by this command.
const stubFlag = "--mcp=agentchat release-stub"

// Files in the stub's working folder.
const (
	stubCalls   = "stub-calls"   // it adds a line for each call: the tool and its arguments
	stubChanged = "stub-changed" // if this exists, the tool find has another description
)

//go:embed testdata/release-1/server.json
var stubSpec string

// In tests agentchat is the test binary, so it can stand in for the server too.
func init() {
	if len(os.Args) != 2 || os.Args[1] != "release-stub" {
		return
	}
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		request := gjson.Parse(lines.Text())
		if request.Get("id").Exists() {
			fmt.Println(stubAnswer(request))
		}
	}
	os.Exit(0)
}

func stubAnswer(request gjson.Result) string {
	start := `{"jsonrpc":"2.0","id":` + request.Get("id").Raw
	result := "{}"
	switch request.Get("method").Str {
	case "ping":
	case "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}`
	case "tools/list":
		result = gjson.Get(stubSpec, `{"tools":tools.#.{name,description,inputSchema,annotations}}|@ugly`).Raw
		_, err := os.Stat(stubChanged)
		if err == nil {
			result = strings.Replace(result, "The find tool.", "Another tool.", 1)
		}
	case "tools/call":
		result = stubCall(request.Get("params"))
	default:
		return start + `,"error":{"code":-32601,"message":"method not found"}}`
	}
	return start + `,"result":` + result + "}"
}

func stubCall(params gjson.Result) string {
	name := params.Get("name").Str
	earlier, _ := os.ReadFile(stubCalls) // there is none before the first call
	err := os.WriteFile(stubCalls, fmt.Appendln(earlier, name, params.Get("arguments").Raw), 0o600)
	if err != nil {
		panic(err)
	}
	token := params.Get("_meta.progressToken")
	if name == "wait" && token.Exists() {
		const notice = `{"jsonrpc":"2.0","method":"notifications/%s","params":{%s}}` + "\n"
		fmt.Printf(notice, "progress", `"progress":1,"total":2,"message":"half","progressToken":`+token.Raw)
		fmt.Printf(notice, "message", `"level":"warning","data":"slow"`)
		time.Sleep(20 * time.Millisecond) // events leave out a duration of 0
	}
	result := gjson.Get(stubSpec, `tools.#(name=="`+name+`").does.result|@ugly`)
	if result.IsObject() {
		return result.Raw
	}
	return `{"content":[{"type":"text","text":"ok"}]}`
}
