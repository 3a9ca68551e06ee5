package model

import (
	"regexp"
	"strings"

	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

const maxNameLength = 64

var (
	legalStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{2,}$`)
	illegalRun = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// LegalName reports whether every provider takes name as a tool's.
func LegalName(name string) bool { return len(name) <= maxNameLength && legalStart.MatchString(name) }

// A nameTable gives each tool a name that providers take, for good, and maps it back.
type nameTable struct{ toWire, toReal map[string]string }

// reserve lets tools whose names are legal keep them before any other is cleaned into one.
func (n *nameTable) reserve(offered []*tools.Tool) {
	for _, tool := range offered {
		if LegalName(tool.Name) {
			n.wireName(tool.Name)
		}
	}
}

func (n *nameTable) wireName(name string) string {
	if wire, known := n.toWire[name]; known {
		return wire
	}
	if n.toWire == nil {
		n.toWire = map[string]string{}
		n.toReal = map[string]string{}
	}
	clean := illegalRun.ReplaceAllString(name, "_")
	if !legalStart.MatchString(clean) {
		clean = "tool_" + strings.Trim(clean, "_")
	}
	wire := clean
	for salt := name; n.toReal[wire] != "" || len(wire) > maxNameLength || wire == "tool_"; salt += "+" {
		suffix := "_" + store.Digest(salt)[:6]
		wire = strings.TrimRight(clean[:min(len(clean), maxNameLength-len(suffix))], "_") + suffix
	}
	n.toWire[name] = wire
	n.toReal[wire] = name
	return wire
}
