package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// The tool only reads, so the guard lets it run without a question.
var echoTools = json.RawMessage(`[{"name":"echo","description":"Returns its arguments.",` +
	`"inputSchema":{"type":"object","properties":{"value":{"type":"string"}},"required":["value"]},` +
	`"annotations":{"readOnlyHint":true,"openWorldHint":false}}]`)

var (
	errWrongReply = errors.New("the reply is to another call")
	errRefused    = errors.New("a call was answered with an error")
)

// checkEcho tells a failure from a reply that belongs to another call.
func checkEcho(answer []byte, id int, value string) error {
	reply := gjson.ParseBytes(answer)
	args, echoed := strings.CutPrefix(reply.Get("result.content.0.text").Str, "echo:")
	failed := reply.Get("result.isError").Bool() || reply.Get("error").Exists()
	if failed && reply.Get("id").Int() == int64(id) {
		return fmt.Errorf("%w: %.300s", errRefused, answer)
	}
	if !echoed || reply.Get("result.isError").Bool() {
		return fmt.Errorf("a call failed: %.300s", answer)
	}
	if gjson.Get(args, "value").Str != value || reply.Get("id").Int() != int64(id) {
		return fmt.Errorf("%w: request %d sent %.40q and got %.300s", errWrongReply, id, value, answer)
	}
	return nil
}
