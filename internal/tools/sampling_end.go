package tools

import "errors"

// ErrMaxTokens comes from Caller.Sample along with the text, if the model stopped at its limit of tokens.
// MCP has a stop reason for that, so the server gets the text and is told.
var ErrMaxTokens = errors.New("the model reached its limit of tokens")
