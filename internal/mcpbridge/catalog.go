package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A catalog holds what a server offers, and the names under which it does.
type catalog struct {
	server *Server
	stale  atomic.Uint32 // the kinds of list that the server said have changed
	expiry listExpiry

	mu      sync.Mutex // guards what follows; lists is written under the lifecycle's changeLock too
	name    string
	prefix  string // of the tools' names
	conn    *conn  // that lists were read from
	lists   rawLists
	listing *Listing
	unnamed *Listing     // what a sleeping server offers, until it has its name
	cached  []tools.Tool // the tools of unnamed
}

// set takes the lists that were read from c. After a start that failed c is nil, and the last Listing stays.
func (cat *catalog) set(c *conn, lists rawLists) {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	cat.conn = c
	cat.lists = lists
	cat.unnamed = nil
	cat.publish()
}

func (cat *catalog) withdraw() {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	cat.conn = nil
	cat.unnamed = nil
	cat.listing = nil
}

// reread reads the stale lists again. If that fails the old ones stay, and only a lost session is an error.
func (cat *catalog) reread(ctx context.Context, c *conn) error {
	options := cat.server.options
	limited, cancel := context.WithTimeout(ctx, options.ToolTimeout)
	defer cancel()
	kinds := cat.stale.Swap(0)
	lists, err := c.list(limited, cat.lists, kinds)
	switch {
	case ctx.Err() != nil:
		cat.stale.Or(kinds)
	case isSessionExpired(err):
		return err
	case err != nil:
		options.Events.Sayf(trace.Warning,
			"%s may have changed its tools, but would not list them: %v", cat.server.Name(), c.rootCause(limited, err))
	default:
		cat.set(c, lists)
	}
	return nil
}

// expire marks the lists whose time to live is over, and reports whether any list is stale.
func (cat *catalog) expire() bool {
	cat.stale.Or(cat.expiry.expired())
	return cat.stale.Load() != 0
}

// names returns "" until the bridge has settled them.
func (cat *catalog) names() (name, prefix string) {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	return cat.name, cat.prefix
}

func (cat *catalog) setNames(name, prefix string) {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	cat.name = name
	cat.prefix = prefix
	cat.publish()
}

// ownName returns what the server calls itself, if that is known.
func (cat *catalog) ownName() string {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	switch {
	case cat.unnamed != nil:
		return cat.unnamed.Origin.OwnName
	case cat.conn != nil:
		return cat.conn.info.ServerInfo.Name
	}
	return ""
}

// publish makes a new Listing if the lists have changed, once the server has its name. The caller holds mu.
func (cat *catalog) publish() {
	if cat.name != "" && cat.unnamed != nil {
		cat.publishCached()
	}
	if cat.name == "" || cat.conn == nil {
		return
	}
	info := cat.conn.info
	origin := tools.Server{
		Name: cat.name, ID: cat.server.Spec.ID(), OwnName: info.ServerInfo.Name, Instructions: info.Instructions,
		Environment: cat.server.Spec.Environment(),
	}
	old := cat.listing
	unchanged := old != nil && *old.Origin == origin && old.Protocol == info.ProtocolVersion &&
		old.lists.equal(cat.lists)
	if unchanged && !old.fromCache {
		return
	}
	live := cat.adapt(&origin, info.ProtocolVersion)
	// A server that wakes as it was cached keeps its tools, so that nothing is indexed again.
	if old == nil || !old.fromCache || old.Digest != live.Digest {
		cat.listing = live
	}
}

// adapt turns the server's lists into a Listing. The caller holds mu.
func (cat *catalog) adapt(origin *tools.Server, protocol string) *Listing {
	l := &Listing{
		Server:       cat.server,
		Origin:       origin,
		Protocol:     protocol,
		Extensions:   extensionsOf(cat.conn.info),
		Resources:    decodeEach[Resource](cat.lists.resources),
		Templates:    decodeEach[Resource](cat.lists.templates),
		Prompts:      decodeEach[Prompt](cat.lists.prompts),
		lists:        cat.lists,
		byOwnName:    map[string]*tools.Tool{},
		hasResources: cat.conn.info.Capabilities.Resources != nil,
	}
	for i, item := range cat.lists.tools {
		tool, err := parseTool(item)
		if err == nil && l.byOwnName[tool.OwnName] != nil {
			err = errors.New("it is listed twice")
		}
		if problem, bad := cat.conn.badTools.Load(item.Raw); bad {
			err = problem.(error)
		}
		if err != nil {
			which := cmp.Or(textutil.Brief(tool.OwnName, 80), fmt.Sprintf("at position %d", i+1))
			l.Skipped = append(l.Skipped, fmt.Sprintf("the tool %s is skipped: %v", which, err))
			continue
		}
		if !utf8.ValidString(item.Raw) {
			tool.Description = cat.server.encodingNote() + "\n" + validText(tool.Description)
			tool.Schema = json.RawMessage(validText(string(tool.Schema)))
		}
		l.addTool(tool)
	}
	l.addResourceTools()
	l.addSkills()
	l.Digest = cat.digest(l.header())
	return l
}
