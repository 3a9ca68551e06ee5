package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/schema"
	"agentchat/internal/config"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/model"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Checkup is what `mcp check` found in one server.
type Checkup struct {
	Server ServerInfo
	Faults []string
	Notes  []string // what agentchat works around, and other hosts or providers may not
}

// CheckServers examines each server that is not disabled. That ends with stopping it.
func (h *Host) CheckServers(ctx context.Context) (checkups []Checkup) {
	for _, server := range h.bridge.Servers() {
		if server.Status().State != mcpbridge.Disabled {
			checkups = append(checkups, checkServer(ctx, server))
		}
	}
	return checkups
}

func checkServer(ctx context.Context, server *mcpbridge.Server) Checkup {
	c := Checkup{Server: describe(server)}
	if !c.Server.InUse {
		c.fault("it did not start: %v", c.Server.Err)
		return c
	}
	c.Faults = slices.Concat(c.Server.Skipped, server.Listing().Faults())
	for _, tool := range c.Server.Tools {
		c.checkSchemas(tool)
		c.checkPortability(tool)
	}
	c.checkResourceNames()
	if len(c.Server.Tools) > model.MaxTools {
		c.Notes = append(c.Notes, fmt.Sprintf("providers refuse more than %d tools in a request", model.MaxTools))
	}
	graceful, err := server.Disable(ctx)
	if err == nil && !graceful {
		c.fault("it did not exit within 2 s of EOF on its stdin")
	}
	for _, line := range server.Status().Noise {
		c.fault("it wrote on stdout what is not protocol (logs belong on stderr): %s", line)
	}
	return c
}

func (c *Checkup) fault(format string, args ...any) {
	c.Faults = append(c.Faults, fmt.Sprintf(format, args...))
}

// checkResourceNames only notes a name that two URIs share: the protocol allows it, as for files in two folders.
func (c *Checkup) checkResourceNames() {
	uris := map[string]string{}
	for _, resource := range c.Server.Resources {
		other, taken := uris[resource.Name]
		if taken && other != resource.URI {
			c.Notes = append(c.Notes, fmt.Sprintf("%s and %s share the name %s", other, resource.URI, resource.Name))
		}
		uris[resource.Name] = resource.URI
	}
}

func (c *Checkup) checkSchemas(tool *tools.Tool) {
	for _, key := range []string{"inputSchema", "outputSchema"} {
		given := gjson.GetBytes(tool.Definition, key)
		kind := given.Get("type")
		if key == "inputSchema" && (!given.Exists() || kind.Exists() && kind.Str != "object") {
			c.fault(`%s: its %s must have "type": "object"`, tool.OwnName, key)
			continue
		}
		if !given.Exists() {
			continue
		}
		if _, err := schema.Compile(json.RawMessage(given.Raw)); err != nil {
			c.fault("%s: its %s is invalid: %v", tool.OwnName, key, err)
		}
	}
}

func (c *Checkup) checkPortability(tool *tools.Tool) {
	note := func(text string) { c.Notes = append(c.Notes, tool.OwnName+": "+text) }
	if !model.LegalName(tool.OwnName) {
		note("providers would refuse the name; use 3 to 64 letters, digits, _ and -, starting with a letter")
	}
	if schema.NeedsRepair(tool.Schema) {
		note("providers would refuse the schema; " +
			"it needs type, properties and items, no choice at the top, and only local references")
	}
	if utf8.RuneCountInString(tool.Description) > schema.MaxDescription {
		note(fmt.Sprintf("some providers refuse a description over %d characters", schema.MaxDescription))
	}
	if strings.TrimSpace(tool.Description) == "" {
		note("it has no description, so a model cannot tell when to use it")
	}
	if passage := guard.Scan(string(tool.Definition)); passage != "" {
		note("the guard's scan flags it: " + passage)
	}
}

// A Probe is what one request showed of a model.
type Probe struct {
	Name   string
	Reply  *loop.Message
	Window int // in tokens, as the endpoint tells it; 0 if it does not
}

// ProbeModel asks the model to call a tool.
func (e *Env) ProbeModel(ctx context.Context, settings config.Resolved, flags ModelOptions) (Probe, error) {
	client, err := e.newClient(settings, flags)
	if err != nil {
		return Probe{}, err
	}
	defer client.Close()
	type args struct {
		City string `json:"city"`
	}
	weather := &tools.Tool{Name: "get_weather", Description: "Get the weather in a city.", Schema: schema.For[args]()}
	reply, err := e.newCoach(settings, flags).Wrap(client).Reply(ctx, loop.Request{
		Tools:    []*tools.Tool{weather},
		Messages: []*loop.Message{{Role: loop.User, Text: "What is the weather in Paris? Use the tool."}},
	}, trace.Discard)
	if err == nil {
		err = reply.Ending.Err()
	}
	if err != nil {
		return Probe{}, err
	}
	return Probe{Name: client.Name(), Reply: reply, Window: client.Window(ctx)}, nil
}
