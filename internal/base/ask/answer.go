package ask

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// synonyms are the other words that pick a choice, by its key.
var synonyms = map[string][]string{
	"y": {"yes", "是", "是的", "好"},
	"n": {"no", "否", "不", "不要"},
}

// Match returns the answer that a typed line gives to a question with Choices. An empty line is no.
// Only no may be followed by more words: "yes, but" is not a yes.
func (q Question) Match(typed string) (answer string, ok bool) {
	word := strings.TrimSpace(typed)
	reason := ""
	if end := strings.IndexFunc(word, isSeparator); end > 0 {
		reason = strings.TrimLeftFunc(word[end:], isSeparator)
		word = word[:end]
	}
	word = strings.ToLower(width.Fold.String(word))
	for _, choice := range q.Choices {
		isNo := choice.Key == No.Key
		switch {
		case word == "" && isNo, reason == "" && choice.isCalled(word):
			return choice.Key, true
		case isNo && q.TakesReason && choice.isCalled(word):
			return choice.Key + " " + reason, true
		}
	}
	return "", false
}

func (c Choice) isCalled(word string) bool {
	firstWord, _, _ := strings.Cut(c.Label, " ")
	return word == c.Key || word == firstWord || slices.Contains(synonyms[c.Key], word)
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",，:：。", r) }

// Reason returns why the user said no, or "".
func Reason(answer string) string {
	reason, found := strings.CutPrefix(answer, No.Key+" ")
	if !found {
		return ""
	}
	return reason
}
