package model

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// BenchmarkStep measures a request of 50 messages and its streamed reply, without the network.
func BenchmarkStep(b *testing.B) {
	request := offering(tool("add", "{}"))
	request.System = strings.Repeat("Be brief. ", 100)
	call := loop.Call{ID: "earlier", Name: "add", Args: []byte(`{"x":1}`)}
	for range 25 {
		result := call.Answer(tools.Result{Text: strings.Repeat("result ", 100)})
		request.Messages = append(request.Messages, &loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}}, result)
	}
	for api, stream := range map[string]string{
		"chat":      strings.Repeat(text("word "), 100) + finish("stop") + done,
		"responses": strings.Repeat(typed("response.output_text.delta", `"delta":"word "`), 100) + completed,
	} {
		b.Run(api, func(b *testing.B) {
			client := mustNew(b, Settings{BaseURL: "http://localhost", Model: "small", API: api})
			client.conn.http.Transport = roundTripper(func(*http.Request) (*http.Response, error) {
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(stream))}, nil
			})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := client.Reply(b.Context(), request, trace.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
