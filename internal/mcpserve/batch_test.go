package mcpserve

import (
	"strings"
	"testing"
)

const notice = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

func batchOf(messages ...string) string {
	return "[" + strings.ReplaceAll(strings.Join(messages, ","), "\n", "") + "]\n"
}

func TestABatchOnStdio(t *testing.T) {
	batch := batchOf(request(2, "ping", ""), notice, request(3, "tools/list", ""), request(4, "initialize", ""), "7")
	answers := pipe(t, request(1, "initialize", `"protocolVersion":"2025-03-26"`)+batchOf(notice)+batch)
	list := answers[""] // a list has no id
	if len(answers) != 2 || list.Get("#").Int() != 4 || !list.Get("#(id==3).result.tools").IsArray() ||
		list.Get("#(id==4).error.code").Int() != -32600 {
		t.Errorf("got %v", answers)
	}
	answers = pipe(t, request(1, "initialize", `"protocolVersion":"2025-06-18"`)+batch)
	if len(answers) != 2 || answers["null"].Get("error.code").Int() != -32600 {
		t.Errorf("a later revision got %v", answers)
	}
}

func TestABatchOverHTTP(t *testing.T) {
	s := serveHTTP(t, "")
	ping := request(1, "ping", "")
	batch := batchOf(ping, notice, request(2, "ping", ""))
	s.expect(200, `[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","id":2,"result":{}}]`, batch)
	s.expect(202, "", batchOf(notice))
	s.expect(400, "from 1 to 100", "[]")
	s.expect(400, "from 1 to 100", batchOf(strings.Repeat(ping+",", maxBatch)+ping))
	s.expect(400, "only MCP 2025-03-26", batch, "Mcp-Protocol-Version: 2025-06-18")
	s.expect(403, "", batch, "Host: other.example")
}

func TestAListHasATTLAndTakesAnEmptyCursor(t *testing.T) {
	result := pipe(t, request(1, "tools/list", `"cursor":"",`+modern))["1"].Get("result")
	if result.Get("ttlMs").Raw != "0" || result.Get("tools.#").Int() == 0 || result.Get("nextCursor").Exists() {
		t.Errorf("got %s", result.Raw)
	}
}
