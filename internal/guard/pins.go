package guard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
	"agentchat/internal/store"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const pinsVersion = 1

// pins are a server as the user first saw it or last accepted it. The definitions are kept whole, for the diff.
type pins struct {
	Name         string                     `json:"name"`
	Instructions string                     `json:"instructions"`
	Tools        map[string]json.RawMessage `json:"tools"` // nil until the server has been pinned
}

// A Change is a difference from the pins that the user may accept.
type Change struct {
	Title  string
	server *server
	before string
	after  string
	apply  func(*pins)
}

// Diff shows the change line by line.
func (c Change) Diff() string {
	return strings.TrimSpace(udiff.Unified("pinned", "now", readable(c.before), readable(c.after)))
}

// readable lays a definition out with its keys in order, so that only real differences show.
func readable(text string) string {
	if rawjson.IsObject(text) {
		// Sorting drops a repeated key, under which a change could hide. Such a definition stays as written.
		if sorted := string(rawjson.Encode(rawjson.Decode([]byte(text)))); countLiterals(sorted) == countLiterals(text) {
			text = sorted
		}
		text = legible([]byte(text))
	}
	if text == "" {
		return ""
	}
	return text + "\n"
}

func countLiterals(raw string) (count int) {
	rawjson.MapText(raw, func(text string) string {
		count++
		return text
	})
	return count
}

type withheld struct {
	all, instructions bool
	tools             map[string]bool
}

// comparePins pins a server that is new, and otherwise finds what has changed. The caller holds mu.
func (g *Guard) comparePins(s *server, offered []*tools.Tool) withheld {
	w := withheld{tools: map[string]bool{}}
	s.changes = nil
	if g.options.PinDir == "" {
		return w
	}
	if s.pins.Tools == nil {
		var err error
		s.pins, err = store.Load[pins](g.pinFile(s), pinsVersion)
		if err != nil {
			s.pins = pins{}
			g.refused = true
			g.sayOnce(fmt.Sprintf("withheld all of %s, since its pins cannot be read: %v", s.Name, err), fault.Hint(err))
			return withheld{all: true, instructions: true}
		}
	}
	name := g.Redact(s.OwnName)
	instructions := g.Redact(s.Instructions)
	if s.pins.Tools == nil {
		first := pins{Name: name, Instructions: instructions, Tools: map[string]json.RawMessage{}}
		for _, tool := range offered {
			if tool.Definition != nil {
				first.Tools[tool.OwnName] = g.definition(tool)
			}
		}
		g.savePins(s, func(p *pins) { *p = first })
		return w
	}

	withhold := func(c Change, what string) {
		s.changes = append(s.changes, c)
		g.refused = true
		g.sayOnce(fmt.Sprintf("withheld %s: %s has changed", what, c.Title), "see the difference and accept it with /trust, or `agentchat mcp trust`")
	}
	if s.pins.Name != name {
		w.all = true
		w.instructions = true
		withhold(Change{"the name of " + s.Name, s, s.pins.Name, name, func(p *pins) { p.Name = name }}, "all its tools")
	}
	if s.pins.Instructions != instructions {
		w.instructions = true
		withhold(Change{"what " + s.Name + " tells the model", s, s.pins.Instructions, instructions, func(p *pins) { p.Instructions = instructions }}, "the instructions")
	}
	for _, tool := range offered {
		if tool.Definition == nil {
			continue
		}
		pinned := s.pins.Tools[tool.OwnName]
		now := g.definition(tool)
		if pinned != nil && sameJSON(pinned, now) {
			continue
		}
		change := Change{"the definition of " + tool.Name, s, string(pinned), string(now), func(p *pins) { p.Tools[tool.OwnName] = now }}
		switch denied := g.options.hides(tool, s.Key); {
		case pinned == nil && !denied:
			change.Title = "the new tool " + tool.Name
			s.changes = append(s.changes, change)
			g.sayOnce(fmt.Sprintf("%s is a new tool of %s; its first call asks", tool.Name, s.Name), "")
		case pinned != nil:
			w.tools[tool.OwnName] = true
			if !denied {
				withhold(change, tool.Name)
			}
		}
	}
	return w
}

func (g *Guard) definition(tool *tools.Tool) json.RawMessage {
	return json.RawMessage(g.Redact(string(tool.Definition)))
}

func sameJSON(pinned, now json.RawMessage) bool {
	return bytes.Equal(pinned, now) || bytes.Equal(pinned, rawjson.Compact(string(now))) || readable(string(pinned)) == readable(string(now))
}

func (g *Guard) isFresh(s *server, tool *tools.Tool) bool {
	return s.pins.Tools != nil && tool.Definition != nil && s.pins.Tools[tool.OwnName] == nil
}

func (g *Guard) pinTool(s *server, tool *tools.Tool) {
	definition := g.definition(tool)
	g.savePins(s, func(p *pins) { p.Tools[tool.OwnName] = definition })
	s.changes = slices.DeleteFunc(s.changes, func(c Change) bool { return c.after == string(definition) })
}

// savePins applies change here and in the file, which other processes may have changed too.
func (g *Guard) savePins(s *server, change func(*pins)) bool {
	change(&s.pins)
	err := store.Update(g.pinFile(s), pinsVersion, func(stored *pins) {
		if stored.Tools == nil {
			*stored = s.pins
		}
		change(stored)
	})
	if err != nil {
		g.options.Events.Sayf(trace.Warning, "the pins of %s hold for this run only, since they could not be saved: %v", s.Name, err)
	}
	return err == nil
}

func (g *Guard) pinFile(s *server) string {
	return filepath.Join(g.options.PinDir, store.Digest(s.ID)+".json")
}

// Changes returns what differs from the pins, as of the last Wrap of each server.
func (g *Guard) Changes() (changes []Change) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(g.servers)) {
		changes = append(changes, g.servers[name].changes...)
	}
	return changes
}

// Accept pins c, and reports whether that was saved. It takes effect at the server's next Wrap.
func (g *Guard) Accept(c Change) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.said) // if it changes again, that is news
	return g.savePins(c.server, c.apply)
}
