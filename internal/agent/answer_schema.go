package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

const (
	maxSchemaSize  = 256 << 10
	maxCorrections = 2
)

var fencePattern = textutil.Pattern("(?ims)```(?:json\\w*)?\\s*(.*?)\\s*```[ \\t\\r]*$")

// An AnswerSchema is a JSON Schema that a turn's answer must fit.
type AnswerSchema struct {
	path     string
	text     json.RawMessage
	compiled *schema.Schema
}

// LoadAnswerSchema reads the file that --schema names.
func LoadAnswerSchema(path string) (*AnswerSchema, error) {
	const hint = `--schema takes a file of JSON Schema, such as {"type": "object"}`
	text, err := store.ReadText(path)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("cannot read the schema: %w", err), cmp.Or(fault.Hint(err), hint))
	}
	if len(text) > maxSchemaSize {
		err := fmt.Errorf("%s is over the limit of %d KiB for a schema", path, maxSchemaSize>>10)
		return nil, fault.Usage(err, "the model is sent all of it, so leave out what the answer does not need")
	}
	text, err = config.PlainJSON(text)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("%s is not JSON: %w", path, err), hint)
	}
	compiled, err := schema.Compile(text)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("%s does not compile: %s", path, textutil.Brief(err.Error(), 400)), hint)
	}
	return &AnswerSchema{path: path, text: rawjson.Compact(string(text)), compiled: compiled}, nil
}

// valueIn returns the answer or, if that is not JSON, what its one code fence holds; provided that it fits.
func (s *AnswerSchema) valueIn(answer string) (string, error) {
	fences := fencePattern().FindAllStringSubmatch(answer, 2)
	if !json.Valid([]byte(answer)) && len(fences) == 1 {
		answer = fences[0][1]
	}
	if !json.Valid([]byte(answer)) {
		return "", errors.New("it is not one JSON value")
	}
	value := rawjson.Compact(answer)
	return string(value), s.compiled.Validate(value)
}

// SendForValue is Send for a turn whose result is one JSON value that fits wanted.
func (c *Conversation) SendForValue(ctx context.Context, input Input, wanted *AnswerSchema) error {
	c.wanted = wanted
	defer func() { c.wanted = nil }()
	input.Text += "\n\nYour final answer must be one JSON value and nothing else. It must fit this JSON Schema:\n" +
		string(wanted.text)
	return c.Send(ctx, input)
}

// fitAnswer returns the value in answer. One that does not fit is sent back with the reasons.
func (c *Conversation) fitAnswer(ctx context.Context, answer string) (string, error) {
	toolChoice := c.host.options.Model.ToolChoice
	if toolChoice != "none" { // a call that was forced has been made, and may be a write
		toolChoice = ""
	}
	for corrections := 0; ; corrections++ {
		value, misfit := c.wanted.valueIn(answer)
		if misfit == nil {
			return value, nil
		}
		if corrections == maxCorrections {
			return "", fault.WithHint(fmt.Errorf("the answer does not fit %s: %w", c.wanted.path, misfit),
				"describe the fields in the schema or the prompt, or try a stronger model")
		}
		c.caller.Events.Sayf(trace.Note, "the answer does not fit the schema, so it is sent back: %v", misfit)
		const request = "Your answer does not fit the schema: %v. Answer again, with only the corrected JSON value."
		c.chat.Add(&loop.Message{Role: loop.User, Text: fmt.Sprintf(request, misfit)})
		var err error
		answer, err = c.runLoop(ctx, toolChoice)
		if err != nil {
			return "", err
		}
	}
}
