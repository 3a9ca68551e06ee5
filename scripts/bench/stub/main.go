// Stub is an MCP server on stdio whose tools all echo their arguments. It links no MCP library,
// so that its own start hides little of a client's. Usage: stub FILE, which holds {"name": …, "tools": […]}.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
)

func main() {
	var spec struct {
		Name, Tools json.RawMessage
		Result      string // follows each echo
	}
	data, err := os.ReadFile(os.Args[len(os.Args)-1])
	if err == nil {
		err = json.Unmarshal(data, &spec)
	}
	if err != nil {
		log.Fatal(err)
	}
	input := json.NewDecoder(os.Stdin)
	for {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments json.RawMessage }
		}
		if err := input.Decode(&request); err != nil {
			return
		}
		answer := `"error":{"code":-32601,"message":"method not found"}`
		switch request.Method {
		case "initialize":
			answer = fmt.Sprintf(`"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},`+
				`"serverInfo":{"name":%s,"version":"1"}}`, spec.Name)
		case "ping":
			answer = `"result":{}`
		case "tools/list":
			answer = fmt.Sprintf(`"result":{"tools":%s}`, spec.Tools)
		case "tools/call":
			text, _ := json.Marshal("echo:" + string(request.Params.Arguments) + spec.Result)
			answer = fmt.Sprintf(`"result":{"content":[{"type":"text","text":%s}]}`, text)
		}
		if request.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, answer)
		}
	}
}
