package guard

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/shellline"
	"agentchat/internal/base/textutil"
)

// The key of the choice that allows a line's prefixes, and how many of them one question may offer.
const (
	prefixKey   = "p"
	maxPrefixes = 3
)

// What follows decides only what is offered. A user may write any rule.
const (
	// unboundedPrograms run, send or destroy whatever their arguments say. Versions, as in python3.12, are left off.
	unboundedPrograms = `. source alias fish csh tcsh ash nu python pythonw py pypy ipython node nodejs deno tsx ts-node
		ruby irb perl php lua luajit r rscript julia java jshell groovy scala tclsh expect osascript swift awk gawk mawk
		sed ed ex vi vim nvim emacs less man npx pnpx bunx uvx pipx ssh scp sftp rsync nc ncat socat telnet curl wget
		rm rmdir del erase rd unlink shred dd mkfs truncate mv cp ln install tee chmod chown chgrp tar zip kill pkill
		killall taskkill chroot unshare nsenter strace ltrace gdb lldb valgrind perf script parallel flock taskset chrt
		pkexec runuser runas wsl at crontab tmux screen open xdg-open sqlite psql mysql fd hyperfine entr agentchat`
	// programsWithVerbs do very different things by their first word, so a prefix includes it.
	programsWithVerbs = `git gh go cargo rustup npm pnpm yarn bun pip uv poetry pdm hatch pipenv conda mamba bundle gem
		composer docker podman kubectl helm terraform dotnet mvn mvnw gradle gradlew make just task rake mix zig cmake
		brew apt apt-get dnf systemctl aws gcloud az nix mise`
	// unboundedVerbs are to those what unboundedPrograms are to a shell.
	unboundedVerbs = `run exec x dlx eval shell tool env config api alias submodule bisect rebase filter-branch
		rm clean reset restore checkout push delete destroy compose container install i add`
)

var (
	plainWord = textutil.Pattern(`^[\w./:=@+-]+$`)
	plainVerb = textutil.Pattern(`^[a-z][\w:-]*$`)
)

func isAmong(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// prefixOf returns the pattern for commands like this one, or "" if that would allow far more than it seems to.
func prefixOf(command shellline.Command) string {
	words := command.Words
	if len(words) == 0 || len(command.Variables) > 0 || !plainWord().MatchString(words[0]) {
		return ""
	}
	program := command.Program()
	unversioned := strings.TrimRight(program, "0123456789.")
	isOneOf := func(list string) bool { return isAmong(list, program) || isAmong(list, unversioned) }
	hasVerb := func(at int) bool { return len(words) > at && plainVerb().MatchString(words[at]) }
	length := 1
	switch {
	case unversioned == "python" && hasVerb(2) && words[1] == "-m" && isAmong("pytest unittest", words[2]):
		length = 3
	case isOneOf("npm pnpm") && hasVerb(2) && words[1] == "run": // a script of the project
		length = 3
	case command.RunsOthers() || isOneOf(unboundedPrograms):
		return ""
	case isOneOf(programsWithVerbs):
		if !hasVerb(1) || isAmong(unboundedVerbs, words[1]) {
			return ""
		}
		length = 2
	}
	return strings.Join(words[:length], " ") + " *"
}

// exactPattern returns the pattern for just this command, or "" if that would need quotes.
func exactPattern(command shellline.Command) string {
	words := slices.Concat(command.Variables, command.Words)
	needsQuotes := func(word string) bool { return !plainWord().MatchString(word) }
	if len(command.Words) == 0 || slices.ContainsFunc(words, needsQuotes) {
		return ""
	}
	return strings.Join(words, " ")
}

// patterns returns what covers each command of the workspace's line, or nil if no rules of that kind would do.
func (a assessment) patterns(patternOf func(shellline.Command) string) (patterns []string) {
	if !a.isOurs || a.command == nil || len(a.paths) > 0 || a.facts.askedBy != "" {
		return nil
	}
	line, err := shellline.Parse(gjson.GetBytes(a.args, "command").Str)
	if err != nil || !line.Plain {
		return nil
	}
	for _, command := range line.Commands {
		if pattern := patternOf(command); !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	if len(patterns) > maxPrefixes || slices.Contains(patterns, "") {
		return nil
	}
	return patterns
}

func prefixChoice(prefixes []string) ask.Choice {
	label := locale.Sprintf("any %s", "`"+strings.Join(prefixes, "`, `")+"`")
	return ask.Choice{Key: prefixKey, Label: label}
}

// allowFlags returns the narrowest flags that would approve the call.
func (a assessment) allowFlags() (flags []string) {
	narrowest := func(command shellline.Command) string {
		if prefix := prefixOf(command); prefix != "" {
			return prefix
		}
		return exactPattern(command)
	}
	for _, pattern := range a.patterns(narrowest) {
		flags = append(flags, "--allow "+shellline.Quote(literal(a.tool.Name)+"("+pattern+")"))
	}
	if flags == nil {
		return []string{"--allow " + literal(a.tool.Name)}
	}
	return flags
}
