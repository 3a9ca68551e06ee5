// Floor is the least that a client can be: agentchat's MCP and OpenAI libraries, used plainly, and nothing else.
// Usage: floor PROMPT [COMMAND...], where each COMMAND is a JSON list of a server's words.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	openai "github.com/sashabaranov/go-openai"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	config := openai.DefaultConfig(os.Getenv("OPENAI_API_KEY"))
	config.BaseURL = os.Getenv("OPENAI_BASE_URL")
	model := openai.NewClientWithConfig(config)
	request := openai.ChatCompletionRequest{Model: os.Getenv("OPENAI_MODEL"),
		Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: os.Args[1]}}}

	var mu sync.Mutex
	var started sync.WaitGroup
	owners := map[string]*client.Client{}
	for _, command := range os.Args[2:] {
		started.Go(func() {
			var words []string
			must(0, json.Unmarshal([]byte(command), &words))
			server := must(client.NewStdioMCPClient(words[0], nil, words[1:]...))
			must(server.Initialize(ctx, mcp.InitializeRequest{}))
			listed := must(server.ListTools(ctx, mcp.ListToolsRequest{}))
			mu.Lock()
			defer mu.Unlock()
			for _, tool := range listed.Tools {
				owners[tool.Name] = server
				function := &openai.FunctionDefinition{
					Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema,
				}
				request.Tools = append(request.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: function})
			}
		})
	}
	started.Wait()

	for {
		reply := read(must(model.CreateChatCompletionStream(ctx, request)))
		request.Messages = append(request.Messages, reply)
		if len(reply.ToolCalls) == 0 {
			fmt.Println(reply.Content)
			return
		}
		for _, call := range reply.ToolCalls {
			params := mcp.CallToolParams{Name: call.Function.Name, Arguments: json.RawMessage(call.Function.Arguments)}
			result := must(owners[params.Name].CallTool(ctx, mcp.CallToolRequest{Params: params}))
			request.Messages = append(request.Messages, openai.ChatCompletionMessage{
				Role:       openai.ChatMessageRoleTool,
				ToolCallID: call.ID,
				Content:    mcp.GetTextFromContent(result.Content[0]),
			})
		}
	}
}

// read takes each call as whole, which is how the scripted model sends them.
func read(stream *openai.ChatCompletionStream) openai.ChatCompletionMessage {
	defer stream.Close()
	reply := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant}
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return reply
		}
		for _, choice := range must(chunk, err).Choices {
			reply.Content += choice.Delta.Content
			reply.ToolCalls = append(reply.ToolCalls, choice.Delta.ToolCalls...)
		}
	}
}
