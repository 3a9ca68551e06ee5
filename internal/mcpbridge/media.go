package mcpbridge

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

const (
	minMediaRun  = 64  // characters of base64; the smallest PNG takes 90
	mediaContext = 120 // how far from the data its type is looked for
)

// sniff returns the type of media that encoded begins as, or "" if it has no sure signature.
func sniff(encoded string) string {
	decoder := base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))
	head, _ := io.ReadAll(io.LimitReader(decoder, 48)) // damage further on is found when it is saved
	brand := string(head[min(4, len(head)):min(12, len(head))])
	switch {
	case brand == "ftypavif", brand == "ftypheic":
		return "image/" + brand[4:]
	case bytes.HasPrefix(head, []byte("II*\x00")), bytes.HasPrefix(head, []byte("MM\x00*")):
		return "image/tiff"
	case bytes.HasPrefix(head, []byte("<svg")):
		return "image/svg+xml"
	}
	kind := http.DetectContentType(head)
	family, _, _ := strings.Cut(kind, "/")
	if kind == "image/bmp" && !bytes.Contains(head, []byte{0, 0, 0, 0}) { // "BM" alone begins too much else
		return ""
	}
	if family == "image" || family == "audio" || family == "video" || kind == "application/pdf" {
		return kind
	}
	return ""
}

// WithoutMedia makes a resource or a prompt fit for the model, as is done for the result of the model's own call.
func (s *Server) WithoutMedia(content tools.Result) tools.Result {
	if s.givesSourceText(nil) {
		return content
	}
	return s.options.withoutMedia(content, gjson.Result{})
}

// givesSourceText reports whether a request with args returns text that the model may write back to a file.
// Media in such text has to stay, or the file would lose it.
func (s *Server) givesSourceText(args []byte) bool {
	return s.Spec.Workspace && !strings.EqualFold(gjson.GetBytes(args, "encoding").Str, "base64")
}

// withoutMedia returns result with a note in place of each piece of base64 media in its text and structured content.
// Such text is of no use to a model, and can fill its window. blocks is the content that result was made from.
func (o *Options) withoutMedia(result tools.Result, blocks gjson.Result) tools.Result {
	stated := map[string]string{} // from the beginning of a block's data to its type
	for _, block := range blocks.Array() {
		data := cmp.Or(block.Get("data").Str, block.Get("resource.blob").Str)
		kind := cmp.Or(block.Get("mimeType").Str, block.Get("resource.mimeType").Str)
		if len(data) >= minMediaRun {
			stated[data[:minMediaRun]] = cmp.Or(mediaType().FindString(kind), "binary data")
		}
	}
	saved := tools.Result{Images: result.Images}
	var notes []string
	result = result.Rewrite(func(text string) string {
		return replaceBase64(text, func(before, encoded, after string) string {
			kind := cmp.Or(sniff(encoded), stated[encoded[:minMediaRun]], labelledType(before, after))
			if kind == "" {
				return ""
			}
			known := len(saved.Images)
			note := o.binary(encoded, kind, &saved)
			if len(saved.Images) > known {
				notes = append(notes, note)
			}
			return fmt.Sprintf("[%s, %d bytes, left out]", kind, decodedSize(encoded))
		})
	})
	if result.Text != "" {
		notes = slices.Insert(notes, 0, result.Text)
	}
	result.Text = strings.Join(notes, "\n")
	result.Images = saved.Images
	return result
}

const mediaPattern = `(?:image|audio|video|font)/[\w.+-]+|application/(?:pdf|octet-stream|zip)`

var (
	mediaType = lazyPattern(mediaPattern)
	dataURL   = lazyPattern(`data:(` + mediaPattern + `)(?:;[\w=-]+)*;base64,$`)
	dataKey   = lazyPattern(`(?i)(?:data|blob|base64)["']\s*:\s*["']$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// labelledType returns the type of media that the text around some base64 gives it, or "".
func labelledType(before, after string) string {
	before = strings.ReplaceAll(before, `\`, "")
	if match := dataURL().FindStringSubmatch(before); match != nil {
		return match[1]
	}
	if !dataKey().MatchString(before) { // a long id may stand next to a type too
		return ""
	}
	return mediaType().FindString(before + " " + strings.ReplaceAll(after, `\`, ""))
}

// replaceBase64 puts what replace returns, unless that is "", in place of each long run of base64. JSON stays valid.
func replaceBase64(text string, replace func(before, encoded, after string) string) string {
	var out strings.Builder
	var encoded []byte
	copied := 0
	for start := 0; start < len(text); {
		var length int
		encoded, length = readBase64(encoded[:0], text[start:])
		end := start + length
		if len(encoded) >= minMediaRun {
			before := text[max(0, start-mediaContext):start]
			after := text[end:min(len(text), end+mediaContext)]
			if note := replace(before, string(encoded), after); note != "" {
				out.WriteString(text[copied:start])
				out.WriteString(note)
				copied = end
			}
		}
		start = end + separatorLength(text[end:])
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// separatorLength steps over one byte, or a whole escape so that a run never begins inside one.
func separatorLength(text string) int {
	switch {
	case strings.HasPrefix(text, `\u`):
		return len(`\u0000`)
	case strings.HasPrefix(text, `\`):
		return len(`\n`)
	}
	return 1
}

// readBase64 appends the base64 that text begins with to encoded, and returns how much of text that took.
// It reads through JSON's escapes, and through line breaks at the widths that encoders wrap at.
func readBase64(encoded []byte, text string) (_ []byte, length int) {
	column := 0
	for length < len(text) {
		symbol, size := nextSymbol(text[length:])
		padded := len(encoded) > 0 && encoded[len(encoded)-1] == '='
		switch {
		case symbol == '=' && len(encoded) >= minMediaRun, isBase64(symbol) && !padded:
			encoded = append(encoded, symbol)
			column++
		case padded, column != 60 && column != 64 && column != 76:
			return encoded, length
		case symbol == '\n':
			column = 0
		case symbol != '\r':
			return encoded, length
		}
		length += size
	}
	return encoded, length
}

// base64Escapes are the ways in which JSON writers spell the characters of base64, after the backslash.
var base64Escapes = []struct {
	spelling string
	symbol   byte
}{{"/", '/'}, {"u002B", '+'}, {"u002b", '+'}, {"u003D", '='}, {"u003d", '='}, {"n", '\n'}, {"r", '\r'}}

func nextSymbol(text string) (symbol byte, size int) {
	if text[0] != '\\' {
		return text[0], 1
	}
	rest := strings.TrimPrefix(text[1:], `\`) // JSON inside a JSON string doubles it
	for _, escape := range base64Escapes {
		if strings.HasPrefix(rest, escape.spelling) {
			return escape.symbol, len(text) - len(rest) + len(escape.spelling)
		}
	}
	return text[0], 1
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '+' || c == '/'
}

func decodedSize(encoded string) int {
	return base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(encoded, "=")))
}
