// Package resultcheck says what is wrong with the result of a tool.
package resultcheck

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

const maxResultFaults = 10

// Revisions are dates, so they compare as text.
const anyStructuredContentSince = "2026-07-28"

var blockTypesSince = map[string]string{
	"text": "", "image": "", "resource": "", "audio": "2025-03-26", "resource_link": "2025-06-18",
}

// Report tells bad each way in which reply breaks that revision of the protocol, or the tool's outputSchema.
func Report(tool *tools.Tool, reply gjson.Result, revision string, bad func(string)) {
	faults := protocolFaults(reply, revision)
	for _, fault := range faults[:min(len(faults), maxResultFaults)] {
		bad(fmt.Sprintf("the result of %s breaks the protocol: %s", tool.Name, fault))
	}
	if fault := outputFault(reply, gjson.GetBytes(tool.Definition, "outputSchema")); fault != "" {
		bad(fmt.Sprintf("the result of %s breaks its outputSchema: %s", tool.Name, fault))
	}
}

// outputFault says how reply fails the schema, or returns "". An error need not fit it.
func outputFault(reply, outputSchema gjson.Result) string {
	if outputSchema.Type == gjson.Null || reply.Get("isError").Type == gjson.True {
		return ""
	}
	structured := reply.Get("structuredContent")
	if !structured.Exists() {
		return "structuredContent is missing"
	}
	compiled, err := schema.Compile(json.RawMessage(outputSchema.Raw))
	if err != nil {
		return "the schema itself is invalid: " + textutil.Brief(err.Error(), 300)
	}
	if err := compiled.Validate(json.RawMessage(structured.Raw)); err != nil {
		return "in structuredContent, " + err.Error()
	}
	return ""
}

// A resultCheck collects what a result has wrong for one revision.
type resultCheck struct {
	revision string
	faults   []string
}

func protocolFaults(reply gjson.Result, revision string) []string {
	c := &resultCheck{revision: revision}
	if !c.require("the result", reply, "object") {
		return c.faults
	}
	if c.require("content", reply.Get("content"), "array") {
		for i, block := range reply.Get("content").Array() {
			c.block(fmt.Sprintf("content[%d]", i), block)
		}
	}
	c.allow("isError", reply.Get("isError"), "boolean")
	c.allow("_meta", reply.Get("_meta"), "object")
	if revision < anyStructuredContentSince {
		c.allow("structuredContent", reply.Get("structuredContent"), "object")
	}
	return c.faults
}

func (c *resultCheck) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...))
}

// require reports whether the value at place is there, and of the type kind.
func (c *resultCheck) require(place string, value gjson.Result, kind string) bool {
	if !value.Exists() {
		c.fault("%s is missing", place)
	}
	return c.allow(place, value, kind)
}

// allow is require for a value that may be left out.
func (c *resultCheck) allow(place string, value gjson.Result, kind string) bool {
	if !value.Exists() {
		return false
	}
	got := rawjson.TypeOf(value)
	if got != kind {
		c.fault("%s: got %s, want %s", place, got, kind)
	}
	return got == kind
}

func (c *resultCheck) block(place string, block gjson.Result) {
	if !c.require(place, block, "object") || !c.require(place+".type", block.Get("type"), "string") {
		return
	}
	kind := block.Get("type").Str
	since, known := blockTypesSince[kind]
	if !known || c.revision < since {
		c.fault("%s.type: revision %s has no block of the type %q", place, c.revision, textutil.Brief(kind, 40))
		return
	}
	c.allow(place+".annotations", block.Get("annotations"), "object")
	switch kind {
	case "text":
		c.require(place+".text", block.Get("text"), "string")
	case "image", "audio":
		c.encoded(place+".data", block.Get("data"))
		c.require(place+".mimeType", block.Get("mimeType"), "string")
	case "resource_link":
		c.require(place+".uri", block.Get("uri"), "string")
		c.require(place+".name", block.Get("name"), "string")
	case "resource":
		c.resource(place+".resource", block.Get("resource"))
	}
}

func (c *resultCheck) resource(place string, resource gjson.Result) {
	if !c.require(place, resource, "object") {
		return
	}
	c.require(place+".uri", resource.Get("uri"), "string")
	c.allow(place+".mimeType", resource.Get("mimeType"), "string")
	switch {
	case resource.Get("text").Exists():
		c.require(place+".text", resource.Get("text"), "string")
	case resource.Get("blob").Exists():
		c.encoded(place+".blob", resource.Get("blob"))
	default:
		c.fault("%s has neither text nor blob", place)
	}
}

func (c *resultCheck) encoded(place string, value gjson.Result) {
	if !c.require(place, value, "string") {
		return
	}
	if _, err := base64.StdEncoding.DecodeString(value.Str); err != nil {
		c.fault("%s: %v", place, err)
	}
}
