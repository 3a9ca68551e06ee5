package mcpserve

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// An Error is a server's own error, which a Backend passes on with its code and data.
type Error struct {
	Code    int
	Message string
	Data    json.RawMessage // nil for none
}

func (e *Error) Error() string { return e.Message }

// failAs answers r with e. Only the code for a missing resource differs between revisions.
func (r *incoming) failAs(e *Error) *envelope {
	code := e.Code
	if r.method == "resources/read" && code == mcp.RESOURCE_NOT_FOUND && r.modern() {
		code = mcp.INVALID_PARAMS
	}
	if r.method == "resources/read" && code == mcp.INVALID_PARAMS && !r.modern() {
		code = mcp.RESOURCE_NOT_FOUND
	}
	failed := r.fail(code, e.Message)
	if e.Data != nil {
		failed.Error.Data = e.Data
	}
	return failed
}

var logLevels = strings.Fields("debug info notice warning error critical alert emergency")

func (c *client) setLevel(r *incoming) *envelope {
	level := r.params.Get("level").Str
	if !slices.Contains(logLevels, level) {
		return r.fail(mcp.INVALID_PARAMS, "the level must be one of "+strings.Join(logLevels, ", "))
	}
	c.logLevel.Store(level)
	return c.succeed(r, json.RawMessage("{}"))
}

// logLevelFor returns the level that holds for r, or "" if the client has named none.
func (c *client) logLevelFor(r *incoming) string {
	level, _ := c.logLevel.Load().(string)
	if r.modern() {
		level = r.meta.Get(mcp.MetaKeyLogLevel).Str
	}
	if !slices.Contains(logLevels, level) {
		return ""
	}
	return level
}

// LogLevel returns the least severe level that the client asked for, or "".
func (x *Exchange) LogLevel() string { return x.logLevel }

// WantsLog reports whether the client takes a log message of level. On the newest revision it must have asked.
func (x *Exchange) WantsLog(level string) bool {
	if x.logLevel == "" {
		return !x.modern
	}
	return slices.Index(logLevels, level) >= slices.Index(logLevels, x.logLevel)
}

// Log sends a log message. It never waits.
func (x *Exchange) Log(params json.RawMessage) {
	select {
	case x.logs <- params:
	default:
	}
}

// Capabilities returns all that the client declared.
func (x *Exchange) Capabilities() rawjson.Object { return rawjson.Members(x.can) }

// AskAll sends the client requests, each a method with params, and returns its results under the same keys.
// On the newest revision they go together, and the client may leave some out.
func (x *Exchange) AskAll(ctx context.Context, requests rawjson.Object) (results rawjson.Object, _ error) {
	if x.modern && len(requests) > 0 {
		all, err := x.ask(ctx, &question{batch: json.RawMessage(requests.String())})
		return rawjson.Members(all), err
	}
	for _, request := range requests {
		fields := gjson.Parse(request.Raw)
		result, err := x.Ask(ctx, fields.Get("method").Str, json.RawMessage(fields.Get("params").Raw))
		if err != nil {
			return nil, err
		}
		results.Set(request.Key, result.Raw)
	}
	return results, nil
}

// checkParamHeaders returns the answer to a call whose Mcp-Param headers are not its arguments, and otherwise nil.
func (c *client) checkParamHeaders(ctx context.Context, header http.Header, r *incoming) *envelope {
	if !r.modern() || r.method != string(mcp.MethodToolsCall) {
		return nil
	}
	tool := mcp.Tool{Name: r.params.Get("name").Str}
	tool.RawInputSchema = c.backend.InputSchema(ctx, tool.Name)
	if !strings.Contains(string(tool.RawInputSchema), "x-mcp-header") {
		return nil
	}
	lookUp := func(name string) (string, bool) {
		values := header.Values(name)
		return strings.Join(values, ","), len(values) > 0
	}
	if err := mcp.ValidateParamHeadersLookup(lookUp, &tool, json.RawMessage(r.params.Raw)); err != nil {
		return r.fail(mcp.HEADER_MISMATCH, err.Error())
	}
	return nil
}
