// Package resultcheck says what is wrong with the result of a tool, a resource or a prompt.
package resultcheck

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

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

var uriScheme = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`) })

// Report tells bad each way in which reply breaks that revision of the protocol, or the tool's outputSchema.
func Report(tool *tools.Tool, reply gjson.Result, revision string, bad func(string)) {
	report("the result of "+tool.Name, protocolFaults(reply, revision), bad)
	if fault := outputFault(reply, gjson.GetBytes(tool.Definition, "outputSchema")); fault != "" {
		bad(fmt.Sprintf("the result of %s breaks its outputSchema: %s", tool.Name, fault))
	}
}

// ReportResource is Report for the reply to resources/read.
func ReportResource(uri string, reply gjson.Result, revision string, bad func(string)) {
	c := &resultCheck{revision: revision}
	c.listResult(reply, "contents", c.resource)
	report("the resource "+textutil.Brief(uri, 200), c.faults, bad)
}

// ReportPrompt is Report for the reply to prompts/get.
func ReportPrompt(name string, reply gjson.Result, revision string, bad func(string)) {
	c := &resultCheck{revision: revision}
	c.listResult(reply, "messages", c.message)
	c.allow("description", reply.Get("description"), "string")
	report("the prompt "+name, c.faults, bad)
}

func report(subject string, faults []string, bad func(string)) {
	for _, fault := range faults[:min(len(faults), maxResultFaults)] {
		bad(subject + " breaks the protocol: " + fault)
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
	c.listResult(reply, "content", c.block)
	c.allow("isError", reply.Get("isError"), "boolean")
	if revision < anyStructuredContentSince {
		c.allow("structuredContent", reply.Get("structuredContent"), "object")
	}
	return c.faults
}

// listResult checks what all results have in common: each is an object, with a list under key.
func (c *resultCheck) listResult(reply gjson.Result, key string, check func(place string, item gjson.Result)) {
	if !c.require("the result", reply, "object") {
		return
	}
	if c.require(key, reply.Get(key), "array") {
		for i, item := range reply.Get(key).Array() {
			check(fmt.Sprintf("%s[%d]", key, i), item)
		}
	}
	c.allow("_meta", reply.Get("_meta"), "object")
}

func (c *resultCheck) message(place string, message gjson.Result) {
	if !c.require(place, message, "object") {
		return
	}
	role := message.Get("role")
	if c.require(place+".role", role, "string") && role.Str != "user" && role.Str != "assistant" {
		c.fault("%s.role: got %q, want user or assistant", place, textutil.Brief(role.Str, 40))
	}
	c.block(place+".content", message.Get("content"))
}

func (c *resultCheck) uri(place string, value gjson.Result) {
	if c.require(place, value, "string") && !uriScheme().MatchString(value.Str) {
		c.fault("%s: %q is not a URI, since it has no scheme", place, textutil.Brief(value.Str, 80))
	}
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
		c.uri(place+".uri", block.Get("uri"))
		c.require(place+".name", block.Get("name"), "string")
	case "resource":
		c.resource(place+".resource", block.Get("resource"))
	}
}

func (c *resultCheck) resource(place string, resource gjson.Result) {
	if !c.require(place, resource, "object") {
		return
	}
	c.uri(place+".uri", resource.Get("uri"))
	c.allow(place+".mimeType", resource.Get("mimeType"), "string")
	switch {
	case resource.Get("text").Type == gjson.String && resource.Get("blob").Type == gjson.String:
		c.fault("%s has both text and blob", place)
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
