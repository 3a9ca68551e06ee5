package shellline

import (
	"slices"
	"strings"
)

// maxOwnWords is how far after a wrapper's name its command may begin.
const maxOwnWords = 16

var (
	// wrappers run the command that follows their own options.
	wrappers = []string{
		"sudo", "doas", "env", "command", "builtin", "exec", "nohup", "nice", "ionice", "time", "timeout", "xargs",
		"setsid", "stdbuf", "watch", "find", "busybox", "cmd", "call", "start", "powershell", "pwsh",
	}
	// shells run a line that they are given as a word.
	shells = []string{"sh", "bash", "dash", "zsh", "ksh", "su", "eval", "trap"}
)

// unwrap adds what the command with these words runs in turn. It knows no wrapper's options, so it takes
// each later word for the start of a command.
func (l *Line) unwrap(words []string, depth int) {
	starts := 1
	if slices.Contains(wrappers, programName(words[0])) {
		starts = min(len(words), maxOwnWords)
	}
	for i := range starts {
		if i > 0 {
			l.Wrapped = append(l.Wrapped, Command{Text: strings.Join(words[i:], " "), Words: words[i:]})
		}
		if slices.Contains(shells, programName(words[i])) {
			l.addInner(innerLine(words[i:]), depth+1)
			return
		}
	}
}

// innerLine returns the line that a shell is given, or "" if it is given a file.
func innerLine(words []string) string {
	if words[0] == "eval" || words[0] == "trap" {
		return strings.Join(words[1:], " ")
	}
	isOption := func(word string) bool {
		return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
	}
	if at := slices.IndexFunc(words, isOption); at >= 0 && at+1 < len(words) {
		return words[at+1]
	}
	return ""
}

func (l *Line) addInner(source string, depth int) {
	if depth > maxNesting {
		l.Opaque = true
		return
	}
	inner, err := parseBash(source, depth)
	l.Wrapped = append(append(l.Wrapped, inner.Commands...), inner.Wrapped...)
	l.Operands = append(l.Operands, inner.Operands...)
	l.Opaque = l.Opaque || inner.Opaque || err != nil
	l.Plain = l.Plain && source == "" // a wildcard must not reach into it
}

// Spellings returns the ways in which a rule may have written the command: as it stands, without quotes,
// and without the program's folder.
func (c Command) Spellings() []string {
	if len(c.Words) == 0 {
		return []string{c.Text}
	}
	short := slices.Concat([]string{programName(c.Words[0])}, c.Words[1:])
	return []string{c.Text, strings.Join(c.Words, " "), strings.Join(short, " ")}
}

// Program returns the name of the command's program, in lower case and without its folder.
func (c Command) Program() string {
	if len(c.Words) == 0 {
		return ""
	}
	return programName(c.Words[0])
}

// RunsOthers reports whether the program is a shell, or one that runs the command in its arguments.
func (c Command) RunsOthers() bool {
	return slices.Contains(wrappers, c.Program()) || slices.Contains(shells, c.Program())
}

func programName(word string) string {
	if !strings.ContainsAny(word, "`)'") { // a slash inside a substitution or $'…' ends no folder
		word = word[strings.LastIndexAny(word, `/\`)+1:]
	}
	return strings.TrimSuffix(strings.ToLower(word), ".exe")
}
