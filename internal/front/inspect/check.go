package inspect

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/tools"
)

// A Checkup is what `mcp check` found in one server.
type Checkup struct {
	Server agent.ServerInfo
	Faults []string
	Notes  []string // what agentchat works around, and other hosts or providers may not
}

// MarshalJSON gives the form that `mcp check --json` prints.
func (c Checkup) MarshalJSON() ([]byte, error) {
	type toolSize struct {
		Name  string `json:"name"`
		Bytes int    `json:"bytes"`
	}
	sizes := []toolSize{}
	for _, tool := range c.Server.Tools {
		sizes = append(sizes, toolSize{tool.OwnName, tool.Size()})
	}
	return rawjson.Encode(struct {
		Name     string     `json:"name"`
		Started  bool       `json:"started"`
		Millis   int64      `json:"ms"`
		Protocol string     `json:"protocolVersion,omitempty"`
		Tools    []toolSize `json:"tools"`
		Faults   []string   `json:"faults"`
		Notes    []string   `json:"notes"`
	}{
		c.Server.Name, c.Server.InUse, c.Server.StartTime.Milliseconds(), c.Server.Protocol, sizes,
		append([]string{}, c.Faults...), append([]string{}, c.Notes...),
	}), nil
}

// Check examines each server that is not disabled. That ends with stopping it.
func Check(ctx context.Context, servers *agent.Servers) (checkups []Checkup) {
	for _, server := range servers.List() {
		if !server.Disabled() {
			checkups = append(checkups, checkServer(ctx, servers, server))
		}
	}
	return checkups
}

func checkServer(ctx context.Context, servers *agent.Servers, server agent.ServerInfo) Checkup {
	c := Checkup{Server: server}
	if !c.Server.InUse {
		c.fault("it did not start: %v", c.Server.Err)
		return c
	}
	c.Faults = server.Faults()
	for _, tool := range c.Server.Tools {
		c.checkSchemas(tool)
		c.Notes = append(c.Notes, agent.Drawbacks(tool)...)
	}
	c.checkResourceNames()
	if len(c.Server.Tools) > agent.MaxTools {
		c.Notes = append(c.Notes, fmt.Sprintf("providers refuse more than %d tools in a request", agent.MaxTools))
	}
	graceful, noise, err := servers.Stop(ctx, server.Name)
	if err == nil && !graceful {
		c.fault("it did not exit within 2 s of EOF on its stdin")
	}
	for _, line := range noise {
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
