package mcpbridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// notUTF8 returns the error for text in another encoding. Which one is not guessed: a wrong guess reads as real text.
func (s *Server) notUTF8() error {
	hint := `make the server write UTF-8; for Python, put PYTHONUTF8=1 under "env" in its entry`
	if s.Spec.URL != "" {
		hint = "ask whoever runs the server to send UTF-8; for Python, PYTHONUTF8=1 in its environment does that"
	}
	return fault.WithHint(errors.New("the server sent text that is not UTF-8, and part of it cannot be read"), hint)
}

// encodingNote tells the model not to trust what it is about to read.
func (s *Server) encodingNote() string { return "[" + fault.Explain(s.notUTF8()) + "]" }

// warnOfEncoding tells the user, once for each start of the server.
func (w *wireTap) warnOfEncoding() {
	s := w.server
	if w.warnedOfEncoding.Swap(true) {
		return
	}
	s.eventsOfCall().Report(trace.Warning, fmt.Errorf("%s: %w", s.Name(), s.notUTF8()))
}

// markUnreadable replaces the bytes of result that are not UTF-8, and says so in its text if there were any.
func (w *wireTap) markUnreadable(result tools.Result) (_ tools.Result, marked bool) {
	if utf8.ValidString(result.Text) && utf8.Valid(result.Structured) {
		return result, false
	}
	w.warnOfEncoding()
	result = result.Rewrite(validText)
	result.Text = strings.TrimSpace(w.server.encodingNote() + "\n" + result.Text)
	return result, true
}

func validText(text string) string {
	if utf8.ValidString(text) { // much the faster
		return text
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}

// inspect sees each message as the server wrote it, since the library replaces bad bytes in silence.
// It returns the message to pass on: a reply that those bytes have broken becomes an error.
func (w *wireTap) inspect(message []byte) []byte {
	w.server.answerer.forms.Note(message)
	if utf8.Valid(message) {
		return message
	}
	w.warnOfEncoding()
	// The second byte of a GBK or Shift JIS character may be a backslash.
	if json.Valid(message) || !isReply(message) {
		return message
	}
	return parseError(message, fault.Explain(w.server.notUTF8()))
}

// parseError stands in for a reply that the library would drop, leaving the call to wait out its time.
func parseError(reply []byte, reason string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`,
		gjson.GetBytes(reply, "id").Raw, mcp.PARSE_ERROR, rawjson.Encode(reason))
}

// isWideMessage reports whether a stray line is a message with two or four bytes to each letter.
func isWideMessage(line []byte) bool {
	const key = `"jsonrpc"`
	return !bytes.Contains(line, []byte(key)) && bytes.Contains(bytes.ReplaceAll(line, []byte{0}, nil), []byte(key))
}
