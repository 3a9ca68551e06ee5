package chat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// An Unhold opens the results that a chat has held back in folder, given the guard's notes on that chat.
// The function that it returns gives the whole of a result, or shown itself if that cannot be had.
type Unhold func(folder string, notes []json.RawMessage) func(shown tools.Result) tools.Result

// add appends m, with the whole of each part that was held back.
func (s *Saved) add(m *loop.Message, wholeOf func(tools.Result) tools.Result) {
	restore := func(shown tools.Result) tools.Result {
		if shown.HeldAs == "" {
			return shown
		}
		whole := wholeOf(shown)
		if whole.Partial {
			const lost = "the chat %s has only the beginning of %s, whose file cannot be read"
			s.Losses = append(s.Losses, fmt.Errorf(lost, s.ID, shown.HeldAs))
		}
		whole.Images = shown.Images
		whole.Standing = shown.Standing
		whole.Caution = shown.Caution
		return whole
	}
	whole := *m
	if m.Result != nil {
		whole.Result = new(restore(*m.Result))
	}
	whole.Attachments = slices.Clone(m.Attachments)
	for i, attachment := range m.Attachments {
		whole.Attachments[i].Content = restore(attachment.Content)
	}
	s.Messages = append(s.Messages, flatten(&whole))
}

// damage describes the lines of a chat's file that could not be read.
func damage(dir, id string, lines []int) error {
	var numbers []string
	for _, line := range lines {
		numbers = append(numbers, strconv.Itoa(line))
	}
	err := fmt.Errorf("part of the chat %s is missing: its file has %s (%s)",
		id, textutil.Count(len(lines), "damaged line"), textutil.Brief(strings.Join(numbers, ", "), 80))
	return fault.WithHint(err, "what is left of the text is in "+pathOf(dir, id))
}

var jsonEscapes = textutil.Pattern(`(?:\\u[[:xdigit:]]{4})+|\\["\\/bfnrt]`)

func decodeEscapes(escapes string) string { return gjson.Parse(`"` + escapes + `"`).Str }

// unescaped decodes JSON's escapes wherever they stand in text.
func unescaped(text string) string { return jsonEscapes().ReplaceAllStringFunc(text, decodeEscapes) }

// readable returns the same JSON with letters such as 鹭 written out. It leaves other text as it is.
func readable(text string) string {
	if !gjson.Valid(text) {
		return text
	}
	needsEscape := func(r rune) bool {
		return r <= unicode.MaxASCII || r == unicode.ReplacementChar || !unicode.IsGraphic(r)
	}
	return jsonEscapes().ReplaceAllStringFunc(text, func(escapes string) string {
		if decoded := decodeEscapes(escapes); !strings.ContainsFunc(decoded, needsEscape) {
			return decoded
		}
		return escapes
	})
}
