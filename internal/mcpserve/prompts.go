package mcpserve

import (
	"context"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agentchat/internal/tools/offer"
)

func (s *Server) addPrompt(prompt offer.Prompt) {
	definition := mcp.Prompt{Name: prompt.Name, Description: prompt.Description}
	for _, a := range prompt.Arguments {
		argument := mcp.PromptArgument{Name: a.Name, Description: a.Description, Required: a.Required}
		definition.Arguments = append(definition.Arguments, argument)
	}
	s.core.AddPrompt(definition, func(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		text, err := fill(prompt, request.Params.Arguments)
		if err != nil {
			return nil, server.NewHandlerError(refusal{err, mcp.INVALID_PARAMS})
		}
		messages := []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(text))}
		return mcp.NewGetPromptResult(prompt.Description, messages), nil
	})
}

// fill checks the arguments, which the library does not.
func fill(prompt offer.Prompt, given map[string]string) (string, error) {
	var names []string
	for _, a := range prompt.Arguments {
		names = append(names, a.Name)
		if a.Required && given[a.Name] == "" {
			return "", fmt.Errorf("%s needs the argument %s: %s", prompt.Name, a.Name, a.Description)
		}
	}
	for name := range given {
		if !slices.Contains(names, name) {
			return "", fmt.Errorf("%s has no argument %q; it takes %v", prompt.Name, name, names)
		}
	}
	return prompt.Text(given)
}

// A completer suggests values for the blanks of prompts and templates.
type completer struct{ offer offer.Set }

func (c completer) CompletePromptArgument(
	_ context.Context, name string, typed mcp.CompleteArgument, _ mcp.CompleteContext,
) (*mcp.Completion, error) {
	for _, prompt := range c.offer.Prompts {
		for _, a := range prompt.Arguments {
			if prompt.Name == name && a.Name == typed.Name {
				return suggest(a.Complete, typed.Value), nil
			}
		}
	}
	return &mcp.Completion{}, nil
}

func (c completer) CompleteResourceArgument(
	_ context.Context, uri string, typed mcp.CompleteArgument, _ mcp.CompleteContext,
) (*mcp.Completion, error) {
	for _, t := range c.offer.Templates {
		if pattern(t) == uri {
			return suggest(t.Complete, typed.Value), nil
		}
	}
	return &mcp.Completion{}, nil
}

func suggest(complete func(string) []string, typed string) *mcp.Completion {
	const most = 100 // the protocol's limit
	if complete == nil {
		return &mcp.Completion{}
	}
	values := complete(typed)
	return &mcp.Completion{Values: values[:min(len(values), most)], Total: len(values), HasMore: len(values) > most}
}
