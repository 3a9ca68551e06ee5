// Package shellline says which commands a line of shell would run, without running anything.
package shellline

import (
	"fmt"
	"runtime"
	"strings"
)

// Limits, far above what anyone writes. The parser recurses, so its input must be bounded.
const (
	maxLine    = 256 << 10 // bytes
	maxDepth   = 500       // of the syntax tree, in which each operator is a level
	maxNesting = 8         // of lines within lines, as in sh -c
)

// A Line is what a command line does.
type Line struct {
	// Commands are its simple commands, wherever they stand.
	Commands []Command
	// Wrapped are the commands that those run in turn, as sudo and sh -c do. The list is a best effort,
	// so it is a reason to refuse and never one to allow.
	Wrapped []Command
	// Operands are all words but the programs' names: arguments, assigned values and the targets of redirections.
	Operands []string
	// Plain says that the line does nothing but run Commands: it has no substitution, no redirection to or from
	// a file, and no construct such as a loop or a function.
	Plain bool
	// Opaque says that it runs something that is known only when it runs, as in `$program --force`.
	Opaque bool
}

// A Command is one program with its arguments.
type Command struct {
	Text  string   // as it is written, with the variables that it sets
	Words []string // without quotes and those variables; an expansion stays as it is written

	Variables []string // that it sets, as NAME=value without quotes
}

// Parse reads a line for this system's shell.
func Parse(line string) (Line, error) {
	if runtime.GOOS == "windows" {
		return ParseCmd(line), nil
	}
	return ParseBash(line)
}

// Quote makes one word of text, which holds no quote and no $, for this system's shell.
func Quote(text string) string {
	if runtime.GOOS == "windows" {
		return `"` + text + `"`
	}
	return "'" + text + "'"
}

// ParseBash reads a line for bash or sh.
func ParseBash(line string) (Line, error) {
	if len(line) > maxLine {
		return Line{}, fmt.Errorf("the command line is over the limit of %d KiB", maxLine>>10)
	}
	return parseBash(line, 0)
}

// ParseCmd reads a line for cmd.exe, whose quoting no parser follows reliably. So a line with an operator is never
// Plain, even if that is quoted. The operators of PowerShell and bash count too, since a server may use either.
func ParseCmd(text string) Line {
	const operators = "&|<>();`\r\n"
	line := Line{Plain: !strings.ContainsAny(text, operators+"^%!$")}
	isOperator := func(r rune) bool { return strings.ContainsRune(operators, r) }
	for _, part := range strings.FieldsFunc(text, isOperator) {
		words := strings.Fields(strings.NewReplacer(`"`, "", "^", "").Replace(part))
		if len(words) == 0 {
			continue
		}
		line.Commands = append(line.Commands, Command{Text: strings.TrimSpace(part), Words: words})
		line.Operands = append(line.Operands, words...) // the first may follow a redirection
		line.Opaque = line.Opaque || strings.ContainsAny(words[0], "%!$")
		line.unwrap(words, 0)
	}
	return line
}
