package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Restriction is a setting of a server list that turns tools off, or has them ask first.
type Restriction struct {
	Setting string // its key in the file
	Asks    bool
	Covers  func(tool string) bool // by the name that the server gives the tool
}

// An importer applies one host's settings to the entry that it holds.
// Only what restricts is imported: what another host may do unasked says nothing about agentchat.
type importer struct {
	server  *Server
	entry   gjson.Result
	file    gjson.Result
	x       *expander
	problem error // a restriction that cannot be honoured
}

// importRestrictions tries every host's importer, since a file does not say who wrote it.
func (s *Server) importRestrictions(entry, file gjson.Result, x *expander) error {
	im := &importer{server: s, entry: entry, file: file, x: x}
	for _, host := range []func(){
		im.entryFilters, im.codex, im.gemini, im.claude, im.opencode, im.crush, im.zed, im.amp, im.vsCode,
	} {
		host()
	}
	return im.problem
}

func (im *importer) deny(setting string, covers func(tool string) bool) {
	im.server.Restrictions = append(im.server.Restrictions, Restriction{Setting: setting, Covers: covers})
}

func (im *importer) ask(setting string, covers func(tool string) bool) {
	im.server.Restrictions = append(im.server.Restrictions, Restriction{Setting: setting, Asks: true, Covers: covers})
}

func (im *importer) disableIf(excluded bool) {
	im.server.Spec.Disabled = im.server.Spec.Disabled || excluded
}

// names returns the list at path, and whether there is one. One that cannot be read stops the server.
func (im *importer) names(holder gjson.Result, path string) (names []string, given bool) {
	list := holder.Get(path)
	for _, item := range list.Array() {
		if item.Type != gjson.String || !list.IsArray() {
			im.problem = fmt.Errorf("%q is not a list of names, so what it turns off is unknown", unescaped(path))
		}
		names = append(names, item.Str)
	}
	return names, list.IsArray()
}

func unescaped(path string) string { return strings.ReplaceAll(path, `\`, "") }

// listed returns a test for the tools that the list at path names, or nil if it names none.
func (im *importer) listed(holder gjson.Result, path string) func(tool string) bool {
	patterns, _ := im.names(holder, path)
	if len(patterns) == 0 {
		return nil
	}
	return func(tool string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return im.mightName(pattern, tool) })
	}
}

func (im *importer) denyListed(holder gjson.Result, path string) {
	if covers := im.listed(holder, path); covers != nil {
		im.deny(unescaped(path), covers)
	}
}

// mightName reads a pattern that restricts widely: as any host's name for the tool, or for all of its server.
func (im *importer) mightName(pattern, tool string) bool {
	pattern, _, _ = strings.Cut(pattern, "(") // a condition on the arguments is taken to hold
	server := im.server.Spec.Name
	names := []string{
		tool, server + "_" + tool, server + "__" + tool, "mcp_" + server + "_" + tool,
		"mcp__" + server + "__" + tool, "mcp__" + server,
	}
	return slices.ContainsFunc(names, func(name string) bool { return globMatches(pattern, name) })
}

// globMatches knows * and ?. Hosts turn the odd characters of a name into underscores, so that spelling matches too.
func globMatches(pattern, name string) bool {
	cleaned := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == name || pattern == cleaned
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	glob, err := regexp.Compile("(?s)^" + expression + "$")
	return err == nil && (glob.MatchString(name) || glob.MatchString(cleaned))
}

// entryFilters reads the lists of tools in an entry, which many hosts have under different keys.
func (im *importer) entryFilters() {
	for _, key := range []string{"excludeTools", "excludedTools", "disabledTools", "disabled_tools", "blockedTools"} {
		im.denyListed(im.entry, key)
	}
	for _, key := range []string{"includeTools", "enabledTools", "enabled_tools"} {
		im.keepOnly(key)
	}
	if len(im.entry.Get("allowedTools").Array()) > 0 { // to mcphost, an empty list is no filter
		im.keepOnly("allowedTools")
	}
	tools := im.entry.Get("tools") // Copilot's is a list of names; others describe the tools there
	if tools.IsArray() && !tools.Get("0").IsObject() {
		im.keepOnly("tools")
	}
}

func (im *importer) keepOnly(key string) {
	patterns, given := im.names(im.entry, key)
	if !given {
		return
	}
	im.deny(key, func(tool string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			pattern, _, _ = strings.Cut(pattern, "(")
			return pattern == tool || strings.Contains(pattern, "*") && globMatches(pattern, tool)
		})
	})
}
