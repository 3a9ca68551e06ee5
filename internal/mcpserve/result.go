package mcpserve

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"agentchat/internal/tools"
)

func toResult(result tools.Result) *mcp.CallToolResult {
	out := &mcp.CallToolResult{IsError: result.Failed}
	if bytes.HasPrefix(result.Structured, []byte("{")) { // older revisions allow only an object there
		out.RawStructuredContent = result.Structured
	}
	if result.Plain && out.RawStructuredContent != nil {
		out.Meta = &mcp.Meta{AdditionalFields: map[string]any{tools.PlainKey: result.Note}}
	} else if result.Structured != nil {
		out.Content = append(out.Content, mcp.NewTextContent(string(result.Structured)))
	}
	if result.Text != "" || result.Structured == nil {
		out.Content = append(out.Content, mcp.NewTextContent(result.Text))
	}
	return out
}

// A plainResult is a tool's result without the library's MarshalJSON, whose output encoding/json
// scans and copies again. That is most of the cost of sending a large file.
type plainResult struct {
	mcp.Result
	Content    []mcp.Content   `json:"content"`
	Structured json.RawMessage `json:"structuredContent,omitempty"`
	IsError    bool            `json:"isError,omitempty"`
}

func isOneLine(raw []byte) bool {
	return len(raw) > 0 && bytes.IndexByte(raw, '\n') < 0 && bytes.IndexByte(raw, '\r') < 0
}

// writeLine writes message as one line of JSON.
func writeLine(w io.Writer, message any) error {
	if e, ok := message.(*envelope); ok && isOneLine(e.Result) { // the encoder would check and copy it again
		head := `{"jsonrpc":"2.0","id":` + string(e.ID) + `,"result":`
		_, err := w.Write(slices.Concat([]byte(head), e.Result, []byte("}\n")))
		return err
	}
	response, _ := message.(mcp.JSONRPCResponse)
	if result, ok := response.Result.(*mcp.CallToolResult); ok {
		response.Result = plainResult{result.Result, result.Content, result.RawStructuredContent, result.IsError}
		message = response
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(message)
}
