package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
)

const revisionHint = "give --protocol a revision that the server speaks, or leave it out"

// Check reports a Protocol or a LogLevel that MCP does not have.
func (o *Options) Check() error {
	if o.Protocol != "" && !mcp.IsValidProtocolVersion(o.Protocol) {
		return fault.Usage(fmt.Errorf("--protocol %q is not a known revision", o.Protocol),
			"use one of "+strings.Join(mcp.ValidProtocolVersions, ", "))
	}
	levels := strings.Fields("debug info notice warning error critical alert emergency")
	if o.LogLevel != "" && !slices.Contains(levels, o.LogLevel) {
		return fault.Usage(fmt.Errorf("--log-level %q is not a known level", o.LogLevel),
			"use one of "+strings.Join(levels, ", "))
	}
	return nil
}

// protocol returns the only revision to speak with the server, or "". Its entry wins over the flag.
func (s *Server) protocol() string { return cmp.Or(s.Spec.Protocol, s.options.Protocol) }

// A revisionError says that the server does not speak the revision that the user chose.
type revisionError struct{ wanted, reason string }

func (e revisionError) Error() string {
	return fmt.Sprintf("it does not speak revision %s: %s", e.wanted, e.reason)
}

func (s *Server) wrongRevision(reason string) error {
	hint := revisionHint
	if s.Spec.Protocol != "" {
		hint = `give its entry's "protocol" a revision that the server speaks, or leave it out`
	}
	return fault.WithHint(revisionError{s.protocol(), reason}, hint)
}

// connectAt speaks only the chosen revision. The transport is still found out, since a revision does not settle it.
func (d *dialer) connectAt(ctx context.Context, revision string) (*conn, error) {
	s := d.server
	if !mcp.IsValidProtocolVersion(revision) { // Check has seen the flag's
		return nil, fault.WithHint(fmt.Errorf(`its "protocol" %q is not a known revision`, revision),
			"use one of "+strings.Join(mcp.ValidProtocolVersions, ", "))
	}
	modern := mcp.IsModernProtocol(revision)
	if modern && s.Spec.SSE {
		return nil, s.wrongRevision("that revision has no SSE transport")
	}
	c, err := d.handshake(ctx, protocolMode{legacy: !modern, sse: s.Spec.SSE})
	if errors.Is(err, transport.ErrLegacySSEServer) && !modern {
		return d.fallBackToSSE(ctx, c)
	}
	return c, err
}

// checkGreeting returns an error if the reply to a greeting turns down the chosen revision.
func (s *Server) checkGreeting(method string, response *transport.JSONRPCResponse) error {
	wanted := s.protocol()
	discovering := method == string(mcp.MethodServerDiscover)
	if wanted == "" || !discovering && method != string(mcp.MethodInitialize) {
		return nil
	}
	if response.Error != nil {
		return s.wrongRevision(fmt.Sprintf("it answered %s with: %v", method, response.Error.AsError()))
	}
	key := "protocolVersion"
	if discovering {
		key = "supportedVersions"
	}
	var offered []string
	for _, revision := range gjson.GetBytes(response.Result, key).Array() {
		offered = append(offered, revision.String())
	}
	switch {
	case len(offered) == 0:
		return s.wrongRevision("its answer has no " + key)
	case !slices.Contains(offered, wanted):
		return s.wrongRevision("it answered with " + strings.Join(offered, ", "))
	}
	return nil
}

// refuseFallback returns the error that takes the place of the older greeting, which the library tries by itself.
func (c *conn) refuseFallback() error {
	refusal := c.refusal.Load()
	switch {
	case c.probeErr == nil:
		return c.server.wrongRevision("its answer to server/discover is not valid")
	case fault.Hint(c.probeErr) == "" && refusal != nil:
		return c.server.wrongRevision((*refusal).Error())
	}
	return c.probeErr
}

// setLogLevel asks for logs. Since 2026-07-28 the level travels with each request, and needs no capability.
func (c *conn) setLogLevel(ctx context.Context) {
	level := mcp.LoggingLevel(c.server.options.LogLevel)
	if c.info.Capabilities.Logging == nil && (level == "" || !c.modern.Load()) {
		return
	}
	if level == "" {
		level = mcp.LoggingLevelInfo
	}
	request := mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: level}}
	_ = c.client.SetLevel(ctx, request) //nolint:staticcheck // servers still log this way
}
