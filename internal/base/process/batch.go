package process

import (
	"fmt"
	"strings"
)

// batchLine returns the cmd.exe command line that runs a .cmd or .bat file, such as npx.cmd,
// with args taken literally. It is not in a Windows-only file so that it is tested everywhere.
func batchLine(script string, args []string) (string, error) {
	var words []string
	for i, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", fmt.Errorf("a batch file cannot take an argument with a line break: %q", word)
		}
		if i == 0 || word == "" || strings.ContainsAny(word, " \t\"&|<>^%()!,;=") {
			word = batchQuote(word)
		}
		words = append(words, word)
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(words, " ") + `"`, nil
}

// batchQuote quotes word for two readers: cmd.exe, and the program that the batch file passes it to.
func batchQuote(word string) string {
	var out strings.Builder
	backslashes := 0
	for _, r := range word + `"` {
		switch r {
		case '"': // doubled, so that cmd.exe stays inside the quotes
			out.WriteString(strings.Repeat(`\`, backslashes) + `""`)
		case '%': // followed by an expansion to nothing, so that it cannot open %NAME%
			out.WriteString("%%cd:~,%")
		default:
			out.WriteRune(r)
		}
		backslashes++
		if r != '\\' {
			backslashes = 0
		}
	}
	return `"` + strings.TrimSuffix(out.String(), `"`)
}
