package model

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"

	"agentchat/internal/base/store"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// outgoing is a message as this endpoint may see it.
type outgoing struct {
	Role      loop.Role
	Content   string
	ImageURLs []string
	Calls     []loop.Call
	CallID    string
	Extra     json.RawMessage

	OmitContent bool   // send null, not ""
	Reasoning   string // to send if Extra has none
}

// What stands in for a part that an endpoint insists on.
const (
	noReplyText     = "(no reply)"
	noText          = "(no text)"
	noReasoningText = "(not recorded)"
	// noSignature holds the value that Gemini documents for calls that it did not make.
	noSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
)

// items returns what messages[i] is sent as.
func (c *Client) items(messages []*loop.Message, i int) []any {
	m := c.outgoing(messages[i])
	if m.Role == loop.Assistant && m.Content == "" && len(m.Calls) == 0 {
		return nil // providers refuse an empty reply
	}
	items := c.spell(m)
	switch {
	case m.Role == loop.User && i > 0 && !isAnswer(messages[i-1]):
		// Some endpoints insist that the roles alternate.
		filler := c.spell(outgoing{Role: loop.Assistant, Content: noReplyText})
		return append(filler, items...)
	case m.Role == loop.Tool && !isResult(messages, i+1):
		// A tool message cannot hold an image, and nothing may come between the results of one reply.
		return append(items, c.resultImages(messages, i)...)
	}
	return items
}

// spell returns m in the API's terms, repaired as the endpoint has asked.
func (c *Client) spell(m outgoing) []any {
	w := c.workarounds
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
	return c.dialect.message(m)
}

// plainID returns nine letters and digits, always the same for the same id, so that a call and its result still pair.
func plainID(id string) string {
	if id == "" {
		return ""
	}
	return store.Digest(id)[:9]
}

func (c *Client) outgoing(message *loop.Message) outgoing {
	m := outgoing{Role: message.Role, Content: content(message), CallID: message.CallID}
	if message.Text != "" {
		m.Content += message.Ending.Mark()
	}
	keepExtra := message.Source == c.source && !c.workarounds.has(noReasoning)
	if keepExtra {
		m.Extra = message.Extra
	}
	for _, call := range message.Calls {
		call.Name = c.cache.names.wireName(call.Name)
		if !keepExtra {
			call.Extra = nil
		}
		m.Calls = append(m.Calls, call)
	}
	if message.Role != loop.Tool {
		m.ImageURLs = c.dataURLs(message.AllImages())
	}
	return m
}

// resultImages returns a user message with the images of the results that end at messages[last], if they have any.
func (c *Client) resultImages(messages []*loop.Message, last int) []any {
	var urls []string
	for i := last; isResult(messages, i); i-- {
		urls = append(c.dataURLs(messages[i].AllImages()), urls...)
	}
	if len(urls) == 0 {
		return nil
	}
	const caption = "The images from the tool results above:"
	images := c.spell(outgoing{Role: loop.User, Content: caption, ImageURLs: urls})
	if c.workarounds.has(replyAfterResults) {
		filler := c.spell(outgoing{Role: loop.Assistant, Content: "(waiting for the images)"})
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

func (c *Client) dataURLs(images []tools.Image) (urls []string) {
	if !c.settings.Vision {
		return nil
	}
	for _, image := range images {
		if data, err := os.ReadFile(image.Path); err == nil { // if it is gone, the note in the text remains
			urls = append(urls, "data:"+image.MIME+";base64,"+base64.StdEncoding.EncodeToString(data))
		}
	}
	return urls
}
