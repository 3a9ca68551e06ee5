package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/front/inspect"
	"agentchat/internal/tools"
)

func describeCommand(s streams) *cobra.Command {
	var asJSON bool
	cmd := inspectCommand(s, &cobra.Command{
		Use: "describe TOOL", Short: "Show one tool in full", Args: cobra.ExactArgs(1),
		Example: `  agentchat mcp describe getOrderStatus --mcp "agentchat serve-mcp"`,
	}, false, func(ctx context.Context, c *invocation, host *agent.Host, args []string) error {
		tool, err := inspect.FindTool(ctx, host, args[0])
		if err != nil {
			return err
		}
		definition := tool.Definition
		if definition == nil { // one of the tools that agentchat adds for resources
			definition = rawjson.Encode(map[string]any{
				"name": tool.OwnName, "description": tool.Description, "inputSchema": tool.Schema,
			})
		}
		definition = json.RawMessage(c.env.Secrets.Text(string(definition)))
		if asJSON {
			c.printJSON(definition)
		} else {
			c.printTool(tool, rawjson.Members(gjson.ParseBytes(definition)))
		}
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the tool's definition as it came")
	return cmd
}

func (c *invocation) printTool(tool *tools.Tool, definition rawjson.Object) {
	screen := c.terminal.Screen
	screen.Print("%s", schema.Signature(tool.OwnName, tool.Schema))
	screen.Print("from %s; %s", tool.Server.Name, strings.Join(traits(tool), ", "))
	for _, key := range []string{"title", "description"} {
		if text := strings.TrimSpace(definition.Get(key).Str); text != "" {
			screen.Print("\n%s", text)
		}
	}
	c.printFields("Arguments", definition.Get("inputSchema"))
	c.printFields("Result", definition.Get("outputSchema"))
	definition.Delete("name", "title", "description", "inputSchema", "outputSchema")
	for _, member := range definition {
		screen.Print("\n%s: %s", member.Key, rawjson.Compact(member.Raw))
	}
}

func traits(tool *tools.Tool) []string {
	words := []string{tool.Effect()}
	if tool.Destructive {
		words = append(words, "may destroy data")
	}
	if tool.OpenWorld {
		words = append(words, "reaches outside this machine")
	}
	if tool.Hidden {
		words = append(words, "hidden by a filter")
	}
	return words
}

func (c *invocation) printFields(heading string, of gjson.Result) {
	var rows [][]string
	for _, field := range schema.Fields(json.RawMessage(of.Raw)) {
		need := "optional"
		if field.Required {
			need = "required"
		}
		about := strings.Join(strings.Fields(field.Description), " ")
		if field.Rules != nil {
			about = strings.TrimSpace(about + " (" + strings.Join(field.Rules, ", ") + ")")
		}
		rows = append(rows, []string{"  " + field.Path, field.Type, need, about})
	}
	if rows != nil {
		c.terminal.Screen.Print("\n%s:", heading)
		c.terminal.Screen.Table(rows)
	} else if of.Exists() {
		c.terminal.Screen.Print("\n%s: %s", heading, rawjson.Compact(of.Raw))
	}
}
