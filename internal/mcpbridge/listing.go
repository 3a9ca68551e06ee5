package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/mcpbridge/snapshot"
	"agentchat/internal/tools"
)

// A Listing is what a server offers at one moment. It is never changed.
type Listing struct {
	Server     *Server
	Origin     *tools.Server
	Digest     string // names all of it, and the entry that it was read with
	Protocol   string
	Extensions string // a JSON object, or "" if the server declares none
	Tools      []*tools.Tool
	Resources  []Resource
	Templates  []Resource
	Prompts    []Prompt
	Skipped    []string // a sentence for each malformed tool

	Skills        []*Skill
	SkippedSkills []string // a sentence for each that cannot be used

	lists        rawLists
	cachedWhole  WholeLists // in place of lists, while the server sleeps
	byOwnName    map[string]*tools.Tool
	fromCache    bool
	hasResources bool // it declares them, though it may list none
}

// A Resource is something to read, or a template for the URIs of such things.
type Resource = snapshot.Resource

// A Prompt is a message template of the server's.
type Prompt = snapshot.Prompt

// WholeLists are resources, templates and prompts with all that the server says about them.
type WholeLists = snapshot.WholeLists

// Tool returns the tool that the server calls name, or nil.
func (l *Listing) Tool(name string) *tools.Tool { return l.byOwnName[name] }

// OwnTools returns the server's tools without those that agentchat adds for its resources.
func (l *Listing) OwnTools() []*tools.Tool { return l.Tools[:len(l.byOwnName)] }

// OpenWorld reports whether the server's resources and prompts may hold outside text.
// They carry no hint of their own, so they are taken to be like its tools.
func (l *Listing) OpenWorld() bool {
	open := len(l.byOwnName) == 0
	for _, tool := range l.byOwnName {
		open = open || tool.OpenWorld
	}
	return open
}

// Faults returns what is wrong with the server's lists, apart from the tools that are Skipped.
func (l *Listing) Faults() []string {
	faults := slices.Clone(l.lists.faults)
	lists := map[string][]gjson.Result{
		"prompts": l.lists.prompts, "resources": l.lists.resources, "resourceTemplates": l.lists.templates,
	}
	for key, items := range lists {
		seen := map[string]bool{}
		for i, item := range items {
			id := item.Get(identifiers[key]).Str
			if id == "" {
				faults = append(faults, fmt.Sprintf("%s[%d] has no %s", key, i, identifiers[key]))
			} else if seen[id] {
				faults = append(faults, listedTwice(key, item))
			}
			seen[id] = true
		}
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

// identifiers name the field that tells the items of each list apart.
var identifiers = map[string]string{
	"tools": "name", "prompts": "name", "resources": "uri", "resourceTemplates": "uriTemplate", "skills": "uri",
}

func listedTwice(key string, item gjson.Result) string {
	return fmt.Sprintf("%s is listed twice among its %s", textutil.Brief(item.Get(identifiers[key]).Str, 80), key)
}

// addTool makes one of the server's own tools callable. The caller holds the catalog's mu.
func (l *Listing) addTool(tool *tools.Tool) {
	s := l.Server
	tool.Name = s.catalog.prefix + tool.OwnName
	tool.Server = l.Origin
	tool.Run = func(ctx context.Context, call tools.Call) tools.Result {
		return s.requester.callAtAnyRevision(ctx, tool, call)
	}
	l.Tools = append(l.Tools, tool)
	l.byOwnName[tool.OwnName] = tool
}

// addResourceTools follows the last addTool. The caller holds the catalog's mu.
func (l *Listing) addResourceTools() {
	if len(l.Resources)+len(l.Templates) == 0 {
		return
	}
	for _, tool := range l.Server.resourceTools(l.Origin.Name, l.OpenWorld()) {
		for l.byOwnName[tool.OwnName] != nil {
			tool.OwnName = "mcp_" + tool.OwnName
		}
		tool.Name = l.Server.catalog.prefix + tool.OwnName
		tool.Server = l.Origin
		l.Tools = append(l.Tools, tool)
	}
}

func parseTool(item gjson.Result) (*tools.Tool, error) {
	fields := rawjson.Members(item)
	hints := fields.Get("annotations")
	schema := fields.Get("inputSchema")
	readOnly := hints.Get("readOnlyHint").Type == gjson.True
	tool := &tools.Tool{
		OwnName:     fields.Get("name").Str,
		Description: cmp.Or(fields.Get("description").Str, fields.Get("title").Str),
		Definition:  json.RawMessage(item.Raw),
		Schema:      json.RawMessage("{}"),
		Hints: tools.Hints{
			ReadOnly:    readOnly,
			Destructive: !readOnly && hints.Get("destructiveHint").Type != gjson.False,
			OpenWorld:   hints.Get("openWorldHint").Type != gjson.False,
		},
	}
	switch {
	case strings.TrimSpace(tool.OwnName) == "":
		return tool, errors.New("it has no name")
	case !utf8.ValidString(tool.OwnName):
		return tool, errors.New("its name is not UTF-8")
	case textutil.Visible(tool.OwnName) != tool.OwnName || strings.ContainsAny(tool.OwnName, "\n\t"):
		return tool, errors.New("its name holds control or invisible characters")
	case schema.IsObject():
		tool.Schema = rawjson.Compact(schema.Raw)
	case schema.Type != gjson.Null:
		return tool, errors.New("its inputSchema is not an object")
	}
	return tool, nil
}

// decodeEach leaves out the items that do not decode.
func decodeEach[T any](items []gjson.Result) (list []T) {
	for _, item := range items {
		var value T
		if item.IsObject() && json.Unmarshal([]byte(item.Raw), &value) == nil {
			list = append(list, value)
		}
	}
	return list
}
