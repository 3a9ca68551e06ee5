package model

import (
	"encoding/json"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/model/wire"
)

// The form <function=NAME><parameter=KEY>VALUE</parameter></function> has no escapes, so a value may hold its tags.
var (
	functionStart  = textutil.Pattern(`^<function=([^>\s{]+)>?\s*`)
	functionEnd    = textutil.Pattern(`^\s*</function>`)
	parameterStart = textutil.Pattern(`^\s*<parameter=([^>\s]+)>\n?`)
)

// taggedCall reads the <function=…> that text starts with, and says how long that is, or 0 if there is none.
func taggedCall(text string) (call writtenCall, length int) {
	start := functionStart().FindStringSubmatch(text)
	if start == nil {
		return call, 0
	}
	call.name = start[1]
	rest := text[len(start[0]):]
	if parameterStart().MatchString(rest) {
		rest = call.readParameters(rest)
	} else {
		rest = call.readJSON(rest)
	}
	end := functionEnd().FindString(rest)
	if end == "" {
		return call, 0
	}
	return call, len(text) - len(rest) + len(end)
}

// readJSON takes the arguments from the start of text, and returns what follows them.
func (c *writtenCall) readJSON(text string) (rest string) {
	var raw json.RawMessage
	if json.NewDecoder(strings.NewReader(text)).Decode(&raw) == nil {
		c.args = string(raw)
	} else {
		c.args, _, _ = strings.Cut(text, "</function>") // nothing, or what the model will be told is no JSON
	}
	return text[len(c.args):]
}

// readParameters is readJSON for tags. Each value is a string, whose type the executor repairs.
func (c *writtenCall) readParameters(text string) (rest string) {
	var args rawjson.Object
	for {
		start := parameterStart().FindStringSubmatch(text)
		if start == nil {
			c.args = args.String()
			return text
		}
		key := start[1]
		var value string
		value, text = cutValue(text[len(start[0]):])
		// After an opening tag in a value, any closing tag may be that one's.
		hasOpening := strings.Contains(value, "<parameter=") || strings.Contains(value, "<function=")
		c.ambiguous = c.ambiguous || hasOpening || args.Get(key).Exists()
		if len(args) > 0 {
			c.laterKeys = append(c.laterKeys, key)
		}
		args = append(args, rawjson.Member{Key: key, Raw: wire.Quote(strings.TrimSuffix(value, "\n"))})
	}
}

// cutValue ends a value at the first </parameter> after which the form goes on. With none, nothing is left.
func cutValue(text string) (value, rest string) {
	const closing = "</parameter>"
	for rest = text; rest != ""; {
		_, rest, _ = strings.Cut(rest, closing)
		if parameterStart().MatchString(rest) || endsCall(rest) {
			return text[:len(text)-len(rest)-len(closing)], rest
		}
	}
	return text, ""
}

// endsCall reports whether text closes a function, and then ends or goes on with another.
func endsCall(text string) bool {
	end := functionEnd().FindString(text)
	if end == "" {
		return false
	}
	text = text[len(end):]
	text = text[len(callClosing().FindString(text)):]
	return text == "" || functionStart().MatchString(text[len(callOpening().FindString(text)):])
}
