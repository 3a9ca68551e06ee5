package model

import (
	"encoding/base64"
	"encoding/json"
	"os"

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
}

// items returns what messages[i] is sent as.
func (c *Client) items(messages []*loop.Message, i int) []any {
	m := c.outgoing(messages[i])
	if m.Role == loop.Assistant && m.Content == "" && len(m.Calls) == 0 {
		return nil // providers refuse an empty reply
	}
	items := c.dialect.message(m)
	switch {
	case m.Role == loop.User && i > 0 && !isAnswer(messages[i-1]):
		// Some endpoints insist that the roles alternate.
		filler := c.dialect.message(outgoing{Role: loop.Assistant, Content: "(no reply)"})
		return append(filler, items...)
	case m.Role == loop.Tool && !isResult(messages, i+1):
		// A tool message cannot hold an image, and nothing may come between the results of one reply.
		return append(items, c.resultImages(messages, i)...)
	}
	return items
}

func (c *Client) outgoing(message *loop.Message) outgoing {
	m := outgoing{Role: message.Role, Content: content(message), CallID: message.CallID}
	keepExtra := message.Source == c.source && !c.workarounds.noReasoning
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
	return c.dialect.message(outgoing{Role: loop.User, Content: caption, ImageURLs: urls})
}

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
