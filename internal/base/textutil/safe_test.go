package textutil

import (
	"strings"
	"testing"
)

func TestOutsideTextIsShownAndNotObeyed(t *testing.T) {
	for _, c := range []struct{ text, safe, visible string }{
		{"订单\tok\n", "订单\tok\n", "订单\tok\n"},
		{"\x1b[2J\a\x7f\u009b", `\u001b[2J\u0007\u007f\u009b`, `\u001b[2J\u0007\u007f\u009b`},
		{"a\r\nb\rc", "a\nb\\u000dc", "a\\u000d\nb\\u000dc"},
		{"\u202etxt", `\u202etxt`, `\u202etxt`},
		{"a\u200b\U000e0041", "a\u200b\U000e0041", `a\u200b\udb40\udc41`},
		{"\x9b", "\ufffd", "\ufffd"},
	} {
		if safe, visible := Safe(c.text), Visible(c.text); safe != c.safe || visible != c.visible {
			t.Errorf("%q gave %q and %q", c.text, safe, visible)
		}
	}
}

func TestBriefAndClipKeepCharactersWhole(t *testing.T) {
	for text, want := range map[string]string{" a\n b ": "a b", "一二三四五六七八": "一二三四…", "\x1b": `\u001b`} {
		if got := Brief(text, 4); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Clip("一二", 5); got != "一" {
		t.Errorf("got %q", got)
	}
}

func TestLeadKeepsWholeSentences(t *testing.T) {
	for text, want := range map[string]string{
		"Short.\nAnd whole":                     "Short. And whole",
		"One fits. So does two. But three not.": "One fits. So does two.",
		"A zone, e.g. Europe/London or another": "A zone, e.g. Europe/Londo…",
		"第一句。" + strings.Repeat("长", 30):        "第一句。",
	} {
		if got := Lead(text, 25); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
