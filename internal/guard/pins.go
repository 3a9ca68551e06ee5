package guard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const pinsVersion = 1

// pins are a server as the user first saw it or last accepted it. The definitions are kept whole, for the diff.
type pins struct {
	Name         string                     `json:"name"`
	Instructions string                     `json:"instructions"`
	Tools        map[string]json.RawMessage `json:"tools"`             // nil until the server has been pinned
	Removed      map[string]removal         `json:"removed,omitempty"` // those of Tools that are no longer offered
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
		sorted := string(rawjson.Encode(rawjson.Decode([]byte(text))))
		if countLiterals(sorted) == countLiterals(text) {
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

// lacks reports whether tool appeared after its server was pinned.
func (p pins) lacks(tool *tools.Tool) bool {
	return p.Tools != nil && tool.Definition != nil && p.Tools[tool.OwnName] == nil
}

func (p pins) equal(other pins) bool {
	return p.Name == other.Name && p.Instructions == other.Instructions &&
		maps.EqualFunc(p.Tools, other.Tools, sameJSON)
}

// withheld is what of a server the model may not see until the user accepts its changes.
type withheld struct {
	all, instructions bool
	tools             map[string]bool
}

// A pinKeeper reads, compares and stores the pins of servers. The Policy's mu guards it.
type pinKeeper struct {
	options     *Options
	say         func(text, hint string)
	pinnedNow   map[string]bool // the pin files that this run began, which cannot be another entry's past
	hasWithheld bool
}

// compare pins a server that is new, and otherwise finds what has changed.
func (k *pinKeeper) compare(s *server, offered []*tools.Tool) withheld {
	s.changes = nil
	if k.options.PinDir == "" {
		return withheld{}
	}
	if s.pins.Tools == nil {
		s.pinStamp = k.stamp(s)
		err := k.load(s)
		s.pinsErr = err
		if err != nil {
			k.hasWithheld = true
			warning := fmt.Sprintf("withheld all of %s, since its pins cannot be read: %v", s.origin.Name, err)
			k.say(warning, fault.Hint(err))
			return withheld{all: true, instructions: true}
		}
	}
	now := pins{
		Name:         k.options.Secrets.Text(s.origin.OwnName),
		Instructions: k.options.Secrets.Text(s.origin.Instructions),
		Tools:        map[string]json.RawMessage{},
	}
	for _, tool := range offered {
		if tool.Definition != nil {
			now.Tools[tool.OwnName] = k.definition(tool)
		}
	}
	if s.pins.Tools == nil || s.settings.IsOwn && !s.pins.equal(now) {
		k.pinnedNow[k.file(s)] = true
		k.save(s, func(stored *pins) { *stored = now })
		return withheld{}
	}

	w := k.compareServer(s, now)
	for _, tool := range offered {
		w.tools[tool.OwnName] = k.compareTool(s, tool, now.Tools[tool.OwnName])
	}
	k.compareRemoved(s, now)
	return w
}

// compareServer compares the server's name and instructions.
func (k *pinKeeper) compareServer(s *server, now pins) withheld {
	w := withheld{tools: map[string]bool{}}
	if s.pins.Name != now.Name {
		w.all = true
		w.instructions = true
		k.withhold("all its tools", Change{
			Title: "the name of " + s.origin.Name, server: s, before: s.pins.Name, after: now.Name,
			apply: func(stored *pins) { stored.Name = now.Name },
		})
	}
	if s.pins.Instructions != now.Instructions {
		w.instructions = true
		k.withhold("the instructions", Change{
			Title: "what " + s.origin.Name + " tells the model", server: s,
			before: s.pins.Instructions, after: now.Instructions,
			apply: func(stored *pins) { stored.Instructions = now.Instructions },
		})
	}
	return w
}

// compareTool reports whether tool's definition differs from its pin. Of a denied tool the user is not told.
func (k *pinKeeper) compareTool(s *server, tool *tools.Tool, definition json.RawMessage) (changed bool) {
	pinned := s.pins.Tools[tool.OwnName]
	if definition == nil || pinned != nil && sameJSON(pinned, definition) {
		return false
	}
	change := Change{
		Title: "the definition of " + tool.Name, server: s, before: string(pinned), after: string(definition),
		apply: func(stored *pins) { stored.Tools[tool.OwnName] = definition },
	}
	switch {
	case k.options.hides(tool, s.settings):
	case pinned == nil:
		change.Title = "the new " + toolOrSkill(tool.OwnName) + " " + tool.Name
		s.changes = append(s.changes, change)
		const news = "%s is a new %s of %s; its first call asks"
		k.say(fmt.Sprintf(news, tool.Name, toolOrSkill(tool.OwnName), s.origin.Name), "")
	default:
		k.withhold(tool.Name, change)
	}
	return pinned != nil
}

func trustCommand() string { return locale.InChat("/trust, or ", "") + "`agentchat mcp trust`" }

func (k *pinKeeper) withhold(what string, change Change) {
	change.server.changes = append(change.server.changes, change)
	k.hasWithheld = true
	k.say(fmt.Sprintf("withheld %s: %s has changed", what, change.Title),
		"see the difference and accept it with "+trustCommand())
}

func (k *pinKeeper) definition(tool *tools.Tool) json.RawMessage {
	if !k.options.Secrets.MayBeIn(tool.Definition) {
		return tool.Definition
	}
	return json.RawMessage(k.options.Secrets.Text(string(tool.Definition)))
}

func sameJSON(pinned, now json.RawMessage) bool {
	return bytes.Equal(pinned, now) ||
		bytes.Equal(pinned, rawjson.Compact(string(now))) ||
		readable(string(pinned)) == readable(string(now))
}

func (p *Policy) pinTool(tool *tools.Tool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[tool.Server.Name]
	if s == nil || !s.pins.lacks(tool) {
		return
	}
	definition := p.pins.definition(tool)
	p.pins.save(s, func(stored *pins) { stored.Tools[tool.OwnName] = definition })
	s.changes = slices.DeleteFunc(s.changes, func(c Change) bool { return c.after == string(definition) })
}

// save applies change here and in the file, which other processes may have changed too.
func (k *pinKeeper) save(s *server, change func(*pins)) bool {
	change(&s.pins)
	inStep := false
	err := store.Update(k.file(s), pinsVersion, func(stored *pins) {
		if stored.Tools == nil {
			*stored = s.pins
		}
		// A receipt may name the new file only if that holds no one else's change.
		inStep = k.stamp(s) == s.pinStamp
		change(stored)
	})
	if err == nil && inStep {
		s.pinStamp = k.stamp(s)
	}
	if err != nil {
		k.options.Events.Sayf(trace.Warning,
			"the pins of %s hold for this run only, since they could not be saved: %v", s.origin.Name, err)
	}
	return err == nil
}

// Changes returns what differs from the pins, as of the last Review of each server.
func (p *Policy) Changes() (changes []Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(p.servers)) {
		changes = append(changes, p.servers[name].changes...)
	}
	return changes
}

// CheckPins reports the pins that cannot be read, with which nothing can be compared.
func (p *Policy) CheckPins() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(p.servers)) {
		if err := p.servers[name].pinsErr; err != nil {
			return fmt.Errorf("the pins of %s cannot be read: %w", name, err)
		}
	}
	return nil
}

// Accept pins c, and reports whether that was saved. It takes effect at the server's next Review.
func (p *Policy) Accept(c Change) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sayOnce = p.options.Events.Once() // if it changes again, that is news
	return p.pins.save(c.server, c.apply)
}
