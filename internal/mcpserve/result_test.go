package mcpserve

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

func TestWriteLineAgreesWithTheLibrary(t *testing.T) {
	for _, result := range []tools.Result{
		{}, {Text: "a\nb"}, {Structured: json.RawMessage(`[1]`)}, {Structured: json.RawMessage("{\n}")},
		{Structured: json.RawMessage(`{"n":9007199254740993,"s":"<\"发\n"}`), Text: "more", Failed: true},
	} {
		s := New("1", []*tools.Tool{{Name: "t", Run: func(context.Context, tools.Call) tools.Result { return result }}})
		for _, params := range []string{`"name":"t"`, `"name":"t",` + modern} {
			answer := s.core.HandleMessage(t.Context(), []byte(request(1, "tools/call", params)))
			var line bytes.Buffer
			_ = writeLine(&line, answer)
			got, want := line.Bytes(), rawjson.Encode(answer)
			if !reflect.DeepEqual(rawjson.Decode(got), rawjson.Decode(want)) || bytes.IndexByte(got, '\n') != len(got)-1 {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func BenchmarkWriteLine(b *testing.B) {
	result := tools.Result{Text: strings.Repeat("a line of \"source\" code\n", 40_000)}
	for b.Loop() {
		_ = writeLine(io.Discard, mcp.JSONRPCResponse{Result: toResult(result)})
	}
}
