package model

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"agentchat/internal/base/store"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
)

// What stands in for a part that an endpoint insists on.
const (
	noReplyText     = "(no reply)"
	noText          = "(no text)"
	noReasoningText = "(not recorded)"
	// noSignature holds the value that Gemini documents for calls that it did not make.
	noSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
)

// items returns what messages[i] is sent as.
func (e *encoder) items(messages []*loop.Message, i int) []any {
	if api, ok := e.api.(wire.Grouper); ok && isResult(messages, i) {
		return e.groupedResults(api, messages, i)
	}
	m := e.outgoing(messages[i])
	if m.Role == loop.Assistant && m.Content == "" && len(m.Calls) == 0 {
		return nil // providers refuse an empty reply
	}
	items := e.spell(m)
	switch {
	case m.Role == loop.User && i > 0 && !isAnswer(messages[i-1]):
		// Some endpoints insist that the roles alternate.
		filler := e.spell(wire.Message{Role: loop.Assistant, Content: noReplyText})
		return append(filler, items...)
	case m.Role == loop.Tool && !isResult(messages, i+1):
		// A tool message cannot hold an image, and nothing may come between the results of one reply.
		return append(items, e.resultImages(messages, i)...)
	}
	return items
}

// groupedResults returns the results of one reply as one item, which stands in the place of the last.
func (e *encoder) groupedResults(api wire.Grouper, messages []*loop.Message, last int) []any {
	if isResult(messages, last+1) {
		return nil
	}
	var results []wire.Message
	for i := last; isResult(messages, i); i-- {
		result := e.outgoing(messages[i])
		result.ImageURLs = e.dataURLs(messages[i].AllImages())
		results = append(results, e.repaired(result))
	}
	slices.Reverse(results)
	return []any{api.Results(results)}
}

// spell returns m in the API's terms.
func (e *encoder) spell(m wire.Message) []any { return e.api.Message(e.repaired(m)) }

// repaired returns m as the endpoint has asked for it.
func (e *encoder) repaired(m wire.Message) wire.Message {
	w := e.workarounds
	m.Markable = m.Role != loop.Assistant && e.marking(w) == markChat
	if w.has(noBlankText) && isBlank(m.Content) {
		switch {
		case m.Role == loop.Tool:
			m.Content = noOutput
		case len(m.Calls) > 0 && !w.has(textBesideCalls):
			m.Content = ""
			m.OmitContent = true
		default:
			m.Content = noText
		}
	}
	if w.has(plainCallIDs) {
		m.CallID = plainID(m.CallID)
		for i := range m.Calls {
			m.Calls[i].ID = plainID(m.Calls[i].ID)
		}
	}
	if w.has(alwaysReasoning) && m.Role == loop.Assistant {
		m.Reasoning = noReasoningText
	}
	if w.has(alwaysSignature) && len(m.Calls) > 0 && m.Calls[0].Extra == nil {
		m.Calls[0].Extra = json.RawMessage(noSignature)
	}
	return m
}

// plainID returns nine letters and digits, always the same for the same id, so that a call and its result still pair.
func plainID(id string) string {
	if id == "" {
		return ""
	}
	return store.Digest(id)[:9]
}

func (e *encoder) outgoing(message *loop.Message) wire.Message {
	m := wire.Message{Role: message.Role, Content: content(message), CallID: message.CallID}
	m.Failed = message.Result != nil && message.Result.Failed
	if message.Text != "" {
		m.Content += message.Ending.Mark()
	}
	keepExtra := message.Source == e.source && !e.workarounds.has(noReasoning)
	if keepExtra {
		m.Extra = message.Extra
	}
	for _, call := range message.Calls {
		call.Name = e.cache.names.wireName(call.Name)
		if !keepExtra {
			call.Extra = nil
		}
		m.Calls = append(m.Calls, call)
	}
	if message.Role != loop.Tool {
		m.ImageURLs = e.dataURLs(message.AllImages())
	}
	return m
}

// resultImages returns a user message with the images of the results that end at messages[last], if they have any.
func (e *encoder) resultImages(messages []*loop.Message, last int) []any {
	var urls []string
	for i := last; isResult(messages, i); i-- {
		urls = append(e.dataURLs(messages[i].AllImages()), urls...)
	}
	if len(urls) == 0 {
		return nil
	}
	const caption = "The images from the tool results above:"
	images := e.spell(wire.Message{Role: loop.User, Content: caption, ImageURLs: urls})
	if e.workarounds.has(replyAfterResults) {
		filler := e.spell(wire.Message{Role: loop.Assistant, Content: "(waiting for the images)"})
		return append(filler, images...)
	}
	return images
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func hasBlankText(m *loop.Message) bool { return isBlank(content(m)) }

func isAnswer(m *loop.Message) bool { return m.Role == loop.Assistant && m.Text != "" }

func isResult(messages []*loop.Message, i int) bool {
	return 0 <= i && i < len(messages) && messages[i].Role == loop.Tool
}

func (e *encoder) dataURLs(images []tools.Image) (urls []string) {
	if !e.conn.settings.Vision {
		return nil
	}
	for _, image := range images {
		if data, err := os.ReadFile(image.Path); err == nil { // if it is gone, the note in the text remains
			urls = append(urls, "data:"+image.MIME+";base64,"+base64.StdEncoding.EncodeToString(data))
		}
	}
	return urls
}
