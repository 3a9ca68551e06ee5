package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/diff"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// maxUnfolded is how deep in the arguments a text is still shown as lines. Below that it stays JSON.
const maxUnfolded = 8

// replacementWords pair the word in the name of an old text with that in the name of the new one.
var replacementWords = [][2]string{{"old", "new"}, {"search", "replace"}, {"find", "replace"}}

// argumentLines lays out all of a call's arguments for the user to judge.
func argumentLines(args []byte) []ask.Line {
	value := gjson.ParseBytes(args)
	members := rawjson.Members(value)
	if len(members) == 0 {
		return linesOf(ask.Field, legible(args))
	}
	return memberLines("", members, 0)
}

// Unfold lays out a JSON object as an approval does. It returns nil unless the object holds a text of several lines,
// or one with escaped letters.
func Unfold(raw []byte) []ask.Line {
	isObscure := func(literal []byte) bool {
		return strings.Contains(gjson.ParseBytes(literal).Str, "\n") || strings.Contains(string(literal), `\u`)
	}
	if !gjson.ParseBytes(raw).IsObject() || !slices.ContainsFunc(stringLiteral().FindAll(raw, -1), isObscure) {
		return nil
	}
	return argumentLines(raw)
}

func memberLines(prefix string, members rawjson.Object, depth int) (lines []ask.Line) {
	oldAt, newAt := findReplacement(members)
	for i, member := range members {
		label := prefix + quote(member.Key)
		value := gjson.Parse(member.Raw)
		switch i {
		case newAt:
		case oldAt:
			lines = append(lines, field(label+" → "+quote(members[newAt].Key)+":"))
			lines = append(lines, diff.Texts(value.Str, gjson.Parse(members[newAt].Raw).Str).Lines()...)
		default:
			lines = append(lines, valueLines(label, value, depth)...)
		}
	}
	return lines
}

func valueLines(label string, value gjson.Result, depth int) (lines []ask.Line) {
	switch {
	case !needsUnfolding(value, depth):
		return linesOf(ask.Field, label+": "+legible([]byte(value.Raw)))
	case value.IsObject():
		return memberLines(label+".", rawjson.Members(value), depth+1)
	case value.IsArray():
		for i, item := range value.Array() {
			lines = append(lines, valueLines(fmt.Sprintf("%s[%d]", label, i), item, depth+1)...)
		}
		return lines
	}
	return append([]ask.Line{field(label + ":")}, linesOf(ask.Quoted, value.Str)...)
}

// needsUnfolding reports whether value holds a replacement, or a text that JSON would fill with escapes.
func needsUnfolding(value gjson.Result, depth int) (needs bool) {
	if value.Type != gjson.JSON {
		return strings.ContainsAny(value.Str, "\n\"")
	}
	if depth >= maxUnfolded {
		return false
	}
	if oldAt, _ := findReplacement(rawjson.Members(value)); oldAt >= 0 {
		return true
	}
	value.ForEach(func(_, item gjson.Result) bool {
		needs = needsUnfolding(item, depth+1)
		return !needs
	})
	return needs
}

// findReplacement returns the positions of two strings such as oldText and newText, or -1 twice.
func findReplacement(members rawjson.Object) (oldAt, newAt int) {
	find := func(name string) int {
		return slices.IndexFunc(members, func(m rawjson.Member) bool {
			return strings.EqualFold(m.Key, name) && strings.HasPrefix(m.Raw, `"`)
		})
	}
	for _, words := range replacementWords {
		for _, ending := range strings.Split(",text,_text,string,_string,str,_str,content,_content", ",") {
			oldAt = find(words[0] + ending)
			newAt = find(words[1] + ending)
			if oldAt >= 0 && newAt >= 0 {
				return oldAt, newAt
			}
		}
	}
	return -1, -1
}

func field(text string) ask.Line { return ask.Line{Kind: ask.Field, Text: text} }

func linesOf(kind ask.Kind, text string) (lines []ask.Line) {
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, ask.Line{Kind: kind, Text: line})
	}
	return lines
}

func quote(text string) string { return string(rawjson.Encode(text)) }

var stringLiteral = textutil.Pattern(`"(?:[^"\\]|\\.)*"`)

// legible lays JSON out for a person, without needless escapes: nobody can judge "\u002fetc".
func legible(raw []byte) string {
	return stringLiteral().ReplaceAllStringFunc(rawjson.Indent(raw), func(literal string) string {
		return quote(gjson.Parse(literal).Str)
	})
}
