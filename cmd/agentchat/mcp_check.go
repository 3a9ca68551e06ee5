package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"agentchat/internal/app"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/model"
	"agentchat/internal/schema"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

func checkCommand(s streams) *cobra.Command {
	cmd, _ := inspect(s, &cobra.Command{
		Use: "check", Short: "Find a server's faults, and what it costs in context", Args: cobra.NoArgs,
		Long: `Find a server's faults, and what it costs in context.

A fault is exit 1: not starting, writing anything but protocol on stdout, a malformed tool,
an invalid schema, or not exiting when its input ends. A note is something that agentchat
works around and other hosts or providers may not.`,
		Example: `  agentchat mcp check --mcp "agentchat serve-mcp"`,
	}, false, func(ctx context.Context, c *invocation, host *app.Host, _ []string) error {
		total := 0
		for _, server := range host.Bridge.Servers() {
			if server.Status().State == "disabled" {
				continue
			}
			faults, notes := c.checkServer(ctx, server)
			for _, text := range faults {
				c.terminal.Print("  fault: %s", textutil.Brief(text, 400))
			}
			for _, text := range notes {
				c.terminal.Print("  note: %s", textutil.Brief(text, 400))
			}
			total += len(faults)
		}
		if total > 0 {
			return fmt.Errorf("found %s", textutil.Count(total, "fault"))
		}
		c.terminal.Print("no faults")
		return ctx.Err()
	})
	return cmd
}

func (c *invocation) checkServer(ctx context.Context, server *mcpbridge.Server) (faults, notes []string) {
	listing := server.Listing()
	status := server.Status()
	if listing == nil {
		c.terminal.Print("%s:", server.Name())
		return []string{fmt.Sprintf("it did not start: %v", status.Err)}, nil
	}
	faults = slices.Clone(listing.Skipped)
	var rows [][]string
	size := 0
	for _, tool := range listing.OwnTools() {
		size += tool.Size()
		rows = append(rows, []string{"  " + tool.OwnName, fmt.Sprintf("%6d bytes", tool.Size())})
		faults = append(faults, schemaFaults(tool)...)
		notes = append(notes, toolNotes(tool)...)
	}
	c.terminal.Print("%s: started in %s, speaks %s, %s in %d bytes (about %d tokens)",
		server.Name(), status.StartTime.Round(time.Millisecond), listing.Protocol, textutil.Count(len(rows), "tool"), size, size/4)
	c.terminal.Table(rows)
	if len(rows) > model.MaxTools {
		notes = append(notes, fmt.Sprintf("providers refuse more than %d tools in a request", model.MaxTools))
	}
	if graceful, err := server.Disable(ctx); err == nil && !graceful {
		faults = append(faults, "it did not exit within 2 s of EOF on its stdin")
	}
	for _, line := range server.Status().Noise {
		faults = append(faults, "it wrote on stdout what is not protocol (logs belong on stderr): "+line)
	}
	return faults, notes
}

func schemaFaults(tool *tools.Tool) (faults []string) {
	for _, key := range []string{"inputSchema", "outputSchema"} {
		declared := gjson.GetBytes(tool.Definition, key)
		if key == "inputSchema" && declared.Get("type").Exists() && declared.Get("type").Str != "object" || key == "inputSchema" && !declared.Exists() {
			faults = append(faults, fmt.Sprintf(`%s: its %s must have "type": "object"`, tool.OwnName, key))
		} else if !declared.Exists() {
			continue
		} else if _, err := schema.Compile(json.RawMessage(declared.Raw)); err != nil {
			lines := strings.Split(err.Error(), "\n") // the library's report narrows down to the place
			faults = append(faults, fmt.Sprintf("%s: its %s is invalid: %s", tool.OwnName, key, strings.Join(lines[max(min(1, len(lines)-1), len(lines)-2):], " ")))
		}
	}
	return faults
}

func toolNotes(tool *tools.Tool) (notes []string) {
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, tool.OwnName+": "+text)
		}
	}
	note(!model.LegalName(tool.OwnName), "providers would refuse the name; use 3 to 64 letters, digits, _ and -, starting with a letter")
	note(schema.NeedsRepair(tool.Schema), "providers would refuse the schema; it needs type, properties and items, no choice at the top, and only local references")
	note(utf8.RuneCountInString(tool.Description) > schema.MaxDescription, fmt.Sprintf("some providers refuse a description over %d characters", schema.MaxDescription))
	note(strings.TrimSpace(tool.Description) == "", "it has no description, so a model cannot tell when to use it")
	passage := guard.Scan(string(tool.Definition))
	note(passage != "", "the guard's scan flags it: "+passage)
	return notes
}
