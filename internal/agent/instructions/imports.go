package instructions

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

var (
	// An @ that follows a letter or a slash is part of an address.
	importPattern = textutil.Pattern(`(?:^|[\s(\[*_"'>]|[^\x00-\x7f\p{Latin}])@((?:\\ |[^\s@，。；：！？、（）])+)`)
	fencePattern  = textutil.Pattern("^[\\s>]*(?:(?:[-*+]|\\d+[.)])\\s+)?(`{3,}|~{3,})(.*)")
	itemPattern   = textutil.Pattern(`^\s*(?:[-*+]|\d+[.)])\s`)
	tickPattern   = textutil.Pattern("`+|<!--")
)

// imports returns the paths that the Markdown text of a file in dir imports.
func imports(text, dir string) (paths []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, match := range importPattern().FindAllStringSubmatch(withoutSpans(withoutBlocks(text)), -1) {
		if path := importedPath(match[1], dir); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// importedPath returns "" for a word such as types/node or alice, which is no file and is not written like one.
func importedPath(word, dir string) string {
	word, _, _ = strings.Cut(strings.ReplaceAll(word, `\ `, " "), "#")
	if strings.HasPrefix(filepath.ToSlash(word), "//") { // on Windows, even a look would reach the network
		return ""
	}
	locate := func(name string) string {
		name = store.ExpandHome(name)
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(dir, name)
	}
	bare := strings.TrimRight(word, `.,;:!?)]*_"'`)
	beforeLink, _, _ := strings.Cut(bare, "](")
	beforeChinese := strings.TrimRightFunc(bare, func(r rune) bool { return r > unicode.MaxASCII })
	for _, name := range []string{word, bare, beforeLink, beforeChinese} {
		if info, err := os.Stat(locate(name)); err == nil && !info.IsDir() {
			return locate(name)
		}
	}
	start, _, hasFolder := strings.Cut(bare, "/")
	if hasFolder && (start == "." || start == ".." || start == "~") || isProse(bare) {
		return locate(bare)
	}
	return ""
}

func isProse(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".md", ".mdc", ".markdown", ".txt":
		return true
	}
	return false
}

// withoutBlocks leaves out fenced and indented code.
func withoutBlocks(text string) string {
	var out strings.Builder
	var fence string
	var inList, inParagraph bool
	for line := range strings.Lines(text) {
		mark := fencePattern().FindStringSubmatch(line)
		isIndented := strings.HasPrefix(line, "    ") || line[0] == '\t'
		isText := false
		switch {
		case fence != "":
			if mark != nil && strings.HasPrefix(mark[1], fence) && strings.TrimSpace(mark[2]) == "" {
				fence = ""
			}
		case strings.TrimSpace(line) == "", isIndented && !inList && !inParagraph:
		case mark != nil && !strings.Contains(mark[2], "`"):
			fence = mark[1]
		default:
			isText = true
			inList = itemPattern().MatchString(line) || inList && (inParagraph || line[0] == ' ' || isIndented)
		}
		inParagraph = isText
		if !isText {
			line = "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// withoutSpans leaves out code spans and comments.
func withoutSpans(text string) string {
	var out strings.Builder
	for {
		at := tickPattern().FindStringIndex(text)
		if at == nil {
			return out.String() + text
		}
		out.WriteString(text[:at[0]] + " ")
		text = afterSpan(text[at[0]:at[1]], text[at[1]:])
	}
}

// afterSpan returns what follows the span that opening began, or all of text if nothing closes it.
func afterSpan(opening, text string) string {
	if _, rest, closed := strings.Cut(text, "-->"); opening == "<!--" && closed {
		return rest
	}
	paragraph, _, _ := strings.Cut(text, "\n\n")
	for from := 0; ; {
		at := tickPattern().FindStringIndex(paragraph[from:])
		if at == nil {
			return text
		}
		mark := paragraph[from+at[0] : from+at[1]]
		from += at[1]
		if mark == opening {
			return text[from:]
		}
	}
}
