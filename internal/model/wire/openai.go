package wire

import (
	"net/http"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// OpenAI is what OpenAI's two APIs have in common.
type OpenAI struct{}

// Authorize implements API.
func (OpenAI) Authorize(header http.Header, key string) { header.Set("Authorization", "Bearer "+key) }

// Library returns go-openai's client for c.
func (OpenAI) Library(c Connection) *openai.Client {
	config := openai.DefaultConfig("")
	config.BaseURL = c.BaseURL
	config.HTTPClient = c.Do
	return openai.NewClientWithConfig(config)
}

// Fields returns the fields of one of the library's requests, without its empty list of messages.
func (OpenAI) Fields(request any) rawjson.Object {
	fields := rawjson.Members(gjson.ParseBytes(rawjson.Encode(request)))
	fields.Delete("messages", "input")
	return fields
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(rawjson.Encode(text)) }

// ReportedCost reads what OpenRouter, and some gateways, say that a request cost.
func ReportedCost(usage gjson.Result) *float64 {
	const absurd = 1e9
	cost := usage.Get("cost")
	if cost.Type != gjson.Number || cost.Num < 0 || cost.Num > absurd {
		return nil
	}
	return new(cost.Num)
}
