package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentchat/internal/base/locale"
	"agentchat/internal/term"
)

const (
	helpWidth      = 80
	maxLabelColumn = 30 // a longer label gets a line of its own, or it would squeeze every description
)

// A helpGroup is a heading, and the names of the flags or commands under it, the common ones first.
type helpGroup struct{ heading, names string }

var commandGroups = []helpGroup{
	{"Core commands", "chats flow test mcp gateway approve log serve-mcp"},
	{"Setup commands", "doctor trust completion"},
}

// flagGroups sort the flags that several commands share. Any other flag is a command's own, and is shown first.
var flagGroups = []helpGroup{
	{"Model flags", `model provider profile base-url system vision temperature reasoning-effort max-tokens tool-choice
		text-calls constrained-calls api header body idle-timeout`},
	{"Server flags", `mcp workspace mcp-config no-mcp-config mcp-header root
		no-demo-tools kb on-demand start-timeout tool-timeout wire-log
		protocol log-level sandbox sandbox-read sandbox-write sandbox-net watch`},
	{"Guard flags", "yes auto allow ask deny mask fail-on-refusal allow-cross allow-sampling strict no-pin"},
	{"Budget flags", "max-steps max-repeats context-window tool-budget result-budget pin-tool"},
}

// commonOwnFlags go first among a command's own.
const commonOwnFlags = "prompt continue resume trace json"

// everydayFlags are all that the root command's help shows, until `agentchat help flags` asks for the rest.
const everydayFlags = "prompt continue resume model provider base-url workspace mcp mcp-config yes trace json"

// maxUngrouped is the most flags that are listed under one heading. A command with so few, such as serve-mcp,
// may also mean something else by a shared name.
const maxUngrouped = 10

// groupHelp has root and all its commands list commands and flags under headings. It does no work until then.
func groupHelp(root *cobra.Command) {
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		_, err := io.WriteString(cmd.OutOrStderr(), usage(cmd))
		return err
	})
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		fmt.Fprintf(cmd.OutOrStdout(), "%s\n\n%s", about(cmd), usage(cmd))
	})
	help, _, _ := root.Find([]string{"help"})
	helpOnCommand := help.Run
	help.Run = func(cmd *cobra.Command, args []string) {
		if !slices.Equal(args, []string{"flags"}) {
			helpOnCommand(cmd, args)
			return
		}
		root.InitDefaultHelpFlag()
		root.InitDefaultVersionFlag()
		writeSections(cmd.OutOrStdout(), flagSections(root))
	}
}

// about translates each paragraph, and wraps it if it is too wide. An indented one, such as a command, stays as it is.
func about(cmd *cobra.Command) string {
	paragraphs := aboutParagraphs(cmd)
	for i, paragraph := range paragraphs {
		if isIndented(paragraph) {
			continue
		}
		english := oneLine(paragraph)
		text := locale.T(english)
		tooWide := func(line string) bool { return len(line) > helpWidth }
		if text != english || slices.ContainsFunc(strings.Split(paragraph, "\n"), tooWide) {
			paragraphs[i] = strings.Join(term.Wrap(text, helpWidth), "\n")
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func aboutParagraphs(cmd *cobra.Command) []string {
	return strings.Split(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), "\n\n")
}

func isIndented(paragraph string) bool {
	return strings.Contains("\n"+paragraph, "\n ") || strings.Contains("\n"+paragraph, "\n\t")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func usage(cmd *cobra.Command) string {
	var out strings.Builder
	fmt.Fprintln(&out, locale.T("Usage:"))
	if cmd.Runnable() {
		fmt.Fprintf(&out, "  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&out, "  %s [command]\n", cmd.CommandPath())
	}
	if len(cmd.Aliases) > 0 {
		fmt.Fprintf(&out, "\n%s\n  %s\n", locale.T("Aliases:"), cmd.NameAndAliases())
	}
	if cmd.HasExample() {
		fmt.Fprintf(&out, "\n%s\n%s\n", locale.T("Examples:"), cmd.Example)
	}
	writeSections(&out, commandSections(cmd))
	if cmd.HasParent() {
		writeSections(&out, flagSections(cmd))
	} else {
		everyday, _ := takeRows(flagRows(cmd), everydayFlags)
		writeSections(&out, []helpSection{{"Flags", everyday}})
		fmt.Fprintf(&out, "\n%s", locale.T(`Use "agentchat help flags" for all the flags.`))
	}
	if cmd.HasAvailableSubCommands() {
		more := locale.Sprintf(`Use "%s [command] --help" for more about a command.`, cmd.CommandPath())
		fmt.Fprintf(&out, "\n%s\n", more)
	}
	return out.String()
}

// A helpRow is one flag or command.
type helpRow struct{ name, label, description string }

type helpSection struct {
	heading string
	rows    []helpRow
}

func commandSections(cmd *cobra.Command) []helpSection {
	var rows []helpRow
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			rows = append(rows, helpRow{child.Name(), child.Name(), locale.T(child.Short)})
		}
	}
	if cmd.HasParent() {
		return []helpSection{{"Commands", rows}}
	}
	sections, rest := sortIntoGroups(rows, commandGroups)
	return append(sections, helpSection{"Other commands", rest})
}

func flagRows(cmd *cobra.Command) (rows []helpRow) {
	add := func(flag *pflag.Flag) {
		if !flag.Hidden {
			rows = append(rows, flagRow(flag))
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return rows
}

func flagSections(cmd *cobra.Command) []helpSection {
	rows := flagRows(cmd)
	var shared []helpSection
	if len(rows) > maxUngrouped {
		shared, rows = sortIntoGroups(rows, flagGroups)
	}
	common, rest := takeRows(rows, commonOwnFlags)
	own := helpSection{"Flags", append(common, rest...)}
	if !cmd.HasParent() {
		own.heading = "Chat flags"
	}
	return append([]helpSection{own}, shared...)
}

func flagRow(flag *pflag.Flag) helpRow {
	label := "    --" + flag.Name
	if flag.Shorthand != "" {
		label = "-" + flag.Shorthand + ", --" + flag.Name
	}
	value, _ := pflag.UnquoteUsage(flag)
	description := strings.Replace(locale.T(flag.Usage), "`", "", 2)
	if command, isHelp := strings.CutPrefix(flag.Usage, "help for "); isHelp { // cobra words it
		description = locale.Sprintf("help for %s", command)
	}
	if value != "" {
		label += " " + value
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		description = locale.Sprintf("%s (default %s)", description, flag.DefValue)
	}
	return helpRow{flag.Name, label, description}
}

// sortIntoGroups returns a section for each group, and the rows that no group names.
func sortIntoGroups(rows []helpRow, groups []helpGroup) (sections []helpSection, rest []helpRow) {
	rest = rows
	for _, group := range groups {
		section := helpSection{heading: group.heading}
		section.rows, rest = takeRows(rest, group.names)
		sections = append(sections, section)
	}
	return sections, rest
}

// takeRows returns the rows with these names, in the order of the names, and the other rows.
func takeRows(rows []helpRow, names string) (taken, rest []helpRow) {
	rest = slices.Clone(rows)
	for name := range strings.FieldsSeq(names) {
		i := slices.IndexFunc(rest, func(row helpRow) bool { return row.name == name })
		if i >= 0 {
			taken = append(taken, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return taken, rest
}

// writeSections starts all the descriptions in one column, and leaves out the empty sections.
func writeSections(out io.Writer, sections []helpSection) {
	const margins = 4 // two spaces on each side of a label
	column := margins
	for _, section := range sections {
		for _, row := range section.rows {
			if width := len(row.label) + margins; width <= maxLabelColumn {
				column = max(column, width)
			}
		}
	}
	newline := "\n" + strings.Repeat(" ", column)
	for _, section := range sections {
		if len(section.rows) > 0 {
			fmt.Fprintf(out, "\n%s\n", locale.Sprintf("%s:", locale.T(section.heading)))
		}
		for _, row := range section.rows {
			label := fmt.Sprintf("  %-*s  ", column-margins, row.label)
			if len(label) > column {
				label = "  " + row.label + newline
			}
			fmt.Fprintln(out, label+strings.Join(term.Wrap(row.description, helpWidth-column), newline))
		}
	}
}
