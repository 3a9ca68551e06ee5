package main

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var helpLabel = regexp.MustCompile(`^  (?:-\w, |    )?(--[\w-]+|[a-z][\w-]*  )`)

// readHelp returns the headings in a command's help, and the flags or commands under each.
func readHelp(t *testing.T, path string) (headings []string, under map[string][]string) {
	t.Helper()
	var out strings.Builder
	args := append(strings.Fields(path), "--help")
	if path == "flags" {
		args = []string{"help", "flags"}
	}
	if code := run(args, streams{strings.NewReader(""), &out, io.Discard}); code != 0 {
		t.Fatalf("%v: exit %d", args, code)
	}
	under = map[string][]string{}
	heading := ""
	for line := range strings.SplitSeq(out.String(), "\n") {
		if regexp.MustCompile(`^[A-Z]\w+( flags| commands)?:$`).MatchString(line) {
			heading = strings.TrimSuffix(line, ":")
			headings = append(headings, heading)
		}
		if label := helpLabel.FindStringSubmatch(line); label != nil && heading != "" {
			under[heading] = append(under[heading], strings.TrimSpace(label[1]))
		}
		verbatim := heading == "Examples" || heading == "" && strings.IndexAny(line, " \t") == 0
		if len(line) > helpWidth && !verbatim {
			t.Errorf("%v: too wide: %s", args, line)
		}
	}
	return headings, under
}

func TestHelpHeadings(t *testing.T) {
	for path, want := range map[string]string{
		"":          "Core commands, Setup commands, Other commands, Flags",
		"flow run":  "Flags, Model flags, Server flags, Guard flags, Budget flags",
		"mcp call":  "Flags, Model flags, Server flags, Guard flags, Budget flags",
		"mcp":       "Commands, Flags",
		"serve-mcp": "Flags",
	} {
		headings, _ := readHelp(t, path)
		if got := strings.Join(headings, ", "); got != "Usage, Examples, "+want {
			t.Errorf("%q has %s, want %s", path, got, want)
		}
	}
}

func TestHelpPutsCommonFlagsFirst(t *testing.T) {
	_, under := readHelp(t, "flags")
	for heading, want := range map[string]string{
		"Chat flags": "--prompt", "Model flags": "--model", "Server flags": "--mcp", "Guard flags": "--yes", "Budget flags": "--max-steps",
	} {
		if slices.Index(under[heading], want) != 0 {
			t.Errorf("%s are %v, want %s first", heading, under[heading], want)
		}
	}
	if !slices.Contains(under["Chat flags"], "--no-save") {
		t.Errorf("a flag that no group names is not among the command's own: %v", under["Chat flags"])
	}
}

func TestHelpListsEveryFlagAndCommandOnce(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		cmd.InitDefaultHelpFlag()
		cmd.InitDefaultVersionFlag()
		var want, got []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				want = append(want, "--"+flag.Name)
			}
		})
		for _, child := range cmd.Commands() {
			if !child.Hidden {
				want = append(want, child.Name())
				check(child)
			}
		}
		_, under := readHelp(t, strings.TrimPrefix(cmd.CommandPath(), "agentchat"))
		if !cmd.HasParent() {
			delete(under, "Flags")
			_, all := readHelp(t, "flags")
			maps.Copy(under, all)
		}
		for _, names := range under {
			got = append(got, names...)
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", cmd.CommandPath(), got, want)
		}
	}
	check(rootCommand(streams{out: io.Discard, err: io.Discard}))
}

func TestHelpGroupsNameOnlyRealFlags(t *testing.T) {
	flags := rootCommand(streams{out: io.Discard, err: io.Discard}).Flags()
	for _, group := range flagGroups {
		for name := range strings.FieldsSeq(group.names) {
			if flags.Lookup(name) == nil {
				t.Errorf("%s: there is no --%s", group.heading, name)
			}
		}
	}
}

func TestTheFirstHelpShowsADozenFlagsAndHowToSeeAll(t *testing.T) {
	if _, under := readHelp(t, ""); len(under["Flags"]) != 12 {
		t.Errorf("it shows %v", under["Flags"])
	}
	if text := usage(rootCommand(streams{out: io.Discard, err: io.Discard})); !strings.Contains(text, "agentchat help flags") {
		t.Errorf("it does not lead to the others:\n%s", text)
	}
}
