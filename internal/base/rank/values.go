package rank

import (
	"regexp"
	"strings"
	"sync"

	"agentchat/internal/base/textutil"
)

// A shape is a kind of value that says what a request is about, though no word of the request does.
type shape struct {
	kind    string // the words that a definition would use for it
	pattern *regexp.Regexp
	opaque  bool // its own words mislead: ~/music/notes.txt is not about music
}

// Chinese has no spaces to end a path, so a bare slash starts one only before a Latin name,
// and a last folder with such a name ends where Chinese begins.
const (
	pathRoot   = `(?:\B(?:~/|\.\.?/|/\.?\b)|\b[A-Za-z]:\\)`
	inPath     = `[^\s,，。]*`
	lastFolder = `(?:[^\s,，。\p{Han}]*(?:[^\P{L}\p{Han}]|\d)|` + inPath + `[\p{L}\d])`
)

const fileExtensions = `txt|md|log|json|ya?ml|toml|ini|conf|xml|csv|html|pdf|docx?|xlsx?|pptx?|png|jpe?g|svg|gif|` +
	`mp[34]|wav|zip|go|py|ts|sh`

const months = `Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec`

// maxHints is how many values add their host or extension, or a list of links would crowd out the request.
const maxHints = 5

// shapes are tried in order, and an opaque value is not seen by the later ones.
var shapes = sync.OnceValue(func() []shape {
	re := regexp.MustCompile
	return []shape{
		{"url web page", re(`(?:https?://|www\.)[!-~]+`), true},
		{"email", re(`[\w.+-]+@[\w-]+\.[\w.]+`), true},
		{"read file path", re(pathRoot + inPath + `\.[A-Za-z]\w{0,4}\b`), true},
		{"directory path", re(pathRoot + `(?:` + inPath + `[/\\])?` + lastFolder), true},
		{"read file", re(`[\w-]*\.(` + fileExtensions + `)\b`), true},
		{"id uuid", re(`\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b`), true},
		{"ip", re(`\b\d+\.\d+\.\d+\.\d+\b`), true},
		{"latitude coordinate", re(`\d+\.\d{2,}[,，] ?-?\d{1,3}\.\d{2,}`), true},
		{"key keyboard", re(`(?i)\b(ctrl|cmd|alt|shift) ?\+ ?\w+`), true},
		{"selector element", re(`(?:^|\s)(?:#[a-z]|\.[a-z]+-)[\w-]+`), true},
		{"hash commit", re(`\b([a-f]+\d|\d+[a-f])[0-9a-f]{4,}\b`), true},
		{"domain url", re(`\w\.(com|org|net|io|gov|edu|cn|dev|ai)\b`), false},
		{"code script", re(`\w\.\w+\(`), false},
		{"version", re(`\b\d+\.\d+\.\d+\b`), false},
		{"calculate", re(`\d ?[+*^×÷] ?[\d(]|\d [-/] \d|\d ?% of`), false},
		{"time", re(`\b\d\d?(:\d\d)? ?[ap]m\b`), false},
		{"date", re(`\b\d{4}-\d\d-\d\d\b|\b(` + months + `)[a-z]* \d|\d ?月 ?\d`), false},
		{"data", re(`(\d[\d.%]*[,，、;；]\D{0,15}){3}\d`), false},
		{"symbol", re(`\b[A-Z]{3,5}\b`), false},
	}
})

// hintPattern finds the parts of an opaque value that do say something: a host, or a file's extension.
var hintPattern = textutil.Pattern(`//[\w.-]+|\.[A-Za-z]\w{0,4}\b`)

// extractValues splits a request into its own words, what its values say, and the opaque values themselves.
func extractValues(text string) (prose, implied, values string) {
	var kinds, extracted []string
	for _, s := range shapes() {
		text = s.pattern.ReplaceAllStringFunc(text, func(value string) string {
			kinds = append(kinds, s.kind)
			if !s.opaque {
				return value
			}
			extracted = append(extracted, value)
			if len(extracted) <= maxHints {
				kinds = append(kinds, hintPattern().FindAllString(value, maxHints)...)
			}
			return " "
		})
	}
	return text, strings.Join(kinds, " "), strings.Join(extracted, " ")
}
