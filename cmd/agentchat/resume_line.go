package main

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"agentchat/internal/agent"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

// A givenFlag is one use of a flag. A switch that is simply on has no value.
type givenFlag struct {
	name, value string
	isSwitch    bool
}

var (
	// notRepeated are the flags that chose the chat or its first message. --mcp comes from the running servers.
	notRepeated = []string{"continue", "resume", "resource", "file", "no-stdin", "mcp"}
	// endpointFlags do not follow a chat to another endpoint.
	endpointFlags = []string{
		"model", "base-url", "provider", "profile", "api", "header", "body", "reasoning-effort", "context-window",
	}
	bareWord = textutil.Pattern(`^[\pL\pN_./:-][\pL\pN_./:=+-]*$`)
)

// givenFlags returns the flags as they were typed, which their parsed values no longer tell.
func givenFlags(flags *pflag.FlagSet) (given []givenFlag) {
	_ = flags.ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error { // they have been parsed once already
		given = append(given, givenFlag{flag.Name, value, flag.NoOptDefVal != ""})
		return nil
	})
	return given
}

// sayHowToResume prints the command that goes on with the chat, with its model and its servers.
func (c *chatRun) sayHowToResume(conversation *agent.Conversation, given []givenFlag) {
	id := conversation.Status().ChatID
	if id == "" {
		return
	}
	chosen := cmp.Or(conversation.History.Name(), id)
	line, leftOut := resumeLine(runtime.GOOS, chosen, given, conversation.Setup(), c.env.IsSecret)
	screen := c.terminal.Screen
	c.env.Events.Sayf(trace.Note, screen.Translate("go on with: %s"), line)
	if len(leftOut) > 0 {
		c.env.Events.Sayf(trace.Note, screen.Translate("that leaves out %s"), strings.Join(leftOut, "; "))
	}
}

func resumeLine(
	goos, chat string, given []givenFlag, setup agent.Setup, isSecret func(before, word string) bool,
) (line string, leftOut []string) {
	words := []string{"agentchat", "--resume", shellQuote(goos, chat)}
	for _, flag := range currentFlags(given, setup) {
		name := "--" + flag.name
		isHeader := strings.HasSuffix(flag.name, "header")
		isRule := slices.Contains([]string{"deny", "ask", "allow", "allow-cross"}, flag.name)
		switch {
		case flag.isSwitch && flag.value == "true":
			words = append(words, name)
		case isHeader || !isRule && isSecret("", flag.value):
			leftOut = append(leftOut, name+", which may hold a secret")
		case strings.ContainsFunc(flag.value, unicode.IsControl):
			leftOut = append(leftOut, name+", which does not fit on a line")
		case flag.isSwitch:
			words = append(words, name+"="+shellQuote(goos, flag.value))
		default:
			words = append(words, name, shellQuote(goos, flag.value))
		}
	}
	for _, server := range setup.Servers {
		command, printable := serverLine(server, isSecret)
		if printable {
			words = append(words, "--mcp", shellQuote(goos, command))
		} else {
			leftOut = append(leftOut, "an --mcp server, which may hold a secret or several lines")
		}
	}
	for _, name := range setup.Disabled {
		leftOut = append(leftOut, "/mcp disable "+name)
	}
	return strings.Join(words, " "), slices.Compact(leftOut)
}

// currentFlags returns given with what /model has changed.
func currentFlags(given []givenFlag, setup agent.Setup) []givenFlag {
	flags := slices.DeleteFunc(slices.Clone(given), func(flag givenFlag) bool {
		return slices.Contains(notRepeated, flag.name) || setup.NewEndpoint && slices.Contains(endpointFlags, flag.name)
	})
	for _, changed := range []givenFlag{
		{name: "profile", value: setup.Profile},
		{name: "provider", value: setup.Provider},
		{name: "model", value: setup.Model},
	} {
		if changed.value != "" {
			flags = slices.DeleteFunc(flags, func(flag givenFlag) bool { return flag.name == changed.name })
			flags = append(flags, changed)
		}
	}
	return flags
}

// serverLine joins words as --mcp takes them, and reports whether they may be printed.
func serverLine(words []string, isSecret func(before, word string) bool) (line string, printable bool) {
	var quoted []string
	before := ""
	for _, word := range words {
		if isSecret(before, word) || strings.ContainsFunc(word, unicode.IsControl) {
			return "", false
		}
		before = word
		if word == "" || strings.ContainsAny(word, `'"`) || strings.ContainsFunc(word, unicode.IsSpace) {
			word = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
		quoted = append(quoted, word)
	}
	return strings.Join(quoted, " "), true
}

// shellQuote quotes for sh or, on Windows, for both cmd and PowerShell. Where those two differ, PowerShell wins.
func shellQuote(goos, word string) string {
	switch {
	case bareWord().MatchString(word):
		return word
	case goos != "windows":
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	case !strings.ContainsAny(word, "\"$`%“”„") && !strings.HasSuffix(word, `\`):
		return `"` + word + `"`
	}
	// PowerShell takes curly quotes for straight ones.
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(word) + "'"
}
