// Package mcpbridge is the MCP client: it runs or reaches servers, and makes Tools of what they offer.
package mcpbridge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge/snapshot"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// The default waits. A first start through npx or uvx downloads the server.
const (
	DefaultStartTimeout = 120 * time.Second
	DefaultToolTimeout  = 120 * time.Second
)

// Options are what all servers share.
type Options struct {
	Version      string     // agentchat's own
	Events       trace.Sink // for what belongs to no call
	Ask          ask.Func   // only for a login during a start
	StartTimeout time.Duration
	ToolTimeout  time.Duration
	CacheDir     string
	MediaDir     string            // where images in results are saved
	TokenDir     string            // where logins are kept
	Roots        []string          // folders that servers are told about
	Wire         func(line string) // receives every message, if set
	Protocol     string            // the only revision to speak, if set
	LogLevel     string            // the least severe of the logs that servers should send
	// Instance, if set, is told to servers in place of Version, so that a gateway knows its own connection.
	Instance string
	// Patience, if set, keeps one server from holding up the others: Listings waits only this long for a start,
	// and leaves changed lists to Refresh.
	Patience time.Duration
	// Sampling offers servers the use of a model. A request goes to the Sample of the call's Caller.
	Sampling bool
	// Browse opens the page of a login, if set. The address is printed either way.
	Browse func(url string) error
	// LoginOnDemand lets a start log in, which asks the user. Without it the start fails with a hint.
	LoginOnDemand bool
	// WasAccepted reports whether the guard has accepted the Listing with this digest. Without it no server sleeps.
	WasAccepted func(origin *tools.Server, key, digest string) bool
	// Woken is called when a server that slept has started, before its first request. It must not call Listings.
	Woken func()
}

// A Bridge is a set of servers, which any number of conversations may call at once.
type Bridge struct {
	options   *Options
	life      context.Context
	end       context.CancelFunc
	questions questionQueue
	naming    sync.Mutex // held while servers get their names

	mu       sync.Mutex
	servers  []*Server
	retiring map[*Server]bool // removed, but still finishing their calls

	ready chan struct{} // closed when all have started or failed
}

// New returns a Bridge with no servers yet.
func New(options *Options) *Bridge {
	options.StartTimeout = cmp.Or(options.StartTimeout, DefaultStartTimeout)
	options.ToolTimeout = cmp.Or(options.ToolTimeout, DefaultToolTimeout)
	if options.Events == nil {
		options.Events = trace.Discard
	}
	b := &Bridge{options: options, ready: make(chan struct{}), retiring: map[*Server]bool{}}
	b.life, b.end = context.WithCancel(context.Background())
	close(b.ready)
	return b
}

// Start starts servers together, in the background. Once all are settled, it calls done with each and its error.
// Listings waits for done, so done must not call it.
func (b *Bridge) Start(specs []serverspec.Spec, done func(*Server, error)) {
	servers := make([]*Server, len(specs))
	for i, spec := range specs {
		servers[i] = b.newServer(spec)
	}
	b.start(servers, done)
}

func (b *Bridge) start(servers []*Server, done func(*Server, error)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	earlier := b.ready
	ready := make(chan struct{})
	b.servers = append(b.servers, servers...)
	b.ready = ready
	all := slices.Clone(b.servers)
	errs := make([]error, len(servers))
	settled := make([]chan struct{}, len(servers)) // nil for one that needs no start
	launch := func(i int) {
		settled[i] = make(chan struct{})
		go func() {
			defer close(settled[i])
			errs[i] = servers[i].Restart(b.life)
		}()
	}
	for i, s := range servers {
		if !s.Spec.Disabled && !s.Spec.OnDemand {
			launch(i)
		}
	}
	go func() {
		defer close(ready)
		reader := &snapshot.Reader{}
		for i, s := range servers {
			if !s.Spec.Disabled && s.Spec.OnDemand && !s.lifecycle.sleep(reader) {
				launch(i)
			}
		}
		late := b.await(settled)
		<-earlier
		var known []*Server // a late one that is to name itself has to wait for that
		for i, s := range servers {
			if !late[i] || s.Spec.Name != "" {
				known = append(known, s)
			}
		}
		b.name(all, known, len(all) > len(servers))
		for i, s := range servers {
			report := func() {
				if s.life.Err() == nil && !s.Spec.Disabled {
					done(s, errs[i])
				}
			}
			if !late[i] {
				report()
				continue
			}
			go func() {
				<-settled[i]
				if s.Spec.Name == "" {
					b.name(all, []*Server{s}, len(all) > len(servers))
				}
				report()
			}()
		}
	}()
}

// await waits for the starts, and tells which of them have outlasted the bridge's patience.
func (b *Bridge) await(settled []chan struct{}) (late []bool) {
	patience := context.Background()
	if b.options.Patience > 0 {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(patience, b.options.Patience)
		defer cancel()
	}
	for _, over := range settled {
		if over != nil {
			select {
			case <-over:
			case <-patience.Done():
			}
		}
	}
	late = make([]bool, len(settled))
	for i, over := range settled {
		select {
		case <-over:
		default:
			late[i] = over != nil
		}
	}
	return late
}

// name gives each added server, of all, a name of its own, and decides whether its tools carry it.
// Neither changes later.
func (b *Bridge) name(all, added []*Server, joinsOthers bool) {
	b.naming.Lock()
	defer b.naming.Unlock()
	taken := map[string]bool{}
	enabled := 0
	for _, s := range all {
		if !s.Spec.Disabled {
			enabled++
		}
		name, _ := s.catalog.names()
		taken[name] = true
	}
	// Names that the user chose go first, so that no server can take one by claiming it.
	for _, chosen := range []bool{true, false} {
		for _, s := range added {
			if (s.Spec.Name != "") != chosen {
				continue
			}
			base := cmp.Or(s.Spec.Name, cleanName(s.catalog.ownName()), "server")
			name := base
			for n := 2; taken[name]; n++ {
				name = fmt.Sprintf("%s-%d", base, n)
			}
			taken[name] = true
			prefix := ""
			if enabled > 1 || s.Spec.Disabled || joinsOthers {
				prefix = name + "__"
			}
			s.catalog.setNames(name, prefix)
		}
	}
}

// cleanName makes a name that a server gave itself fit for rules and commands. It cannot hold the "__" of a prefix.
func cleanName(name string) string {
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	dashed := strings.Join(strings.FieldsFunc(textutil.Clip(name, 40), isSeparator), "-")
	parts := strings.FieldsFunc(dashed, func(r rune) bool { return r == '_' })
	return strings.Join(parts, "_")
}

// Replace stops old, and puts a server of spec in its place and under its names. That one is yet to be started.
func (b *Bridge) Replace(ctx context.Context, old *Server, spec serverspec.Spec) (*Server, error) {
	if _, err := old.Disable(ctx); err != nil {
		return nil, err
	}
	old.end()
	next := b.newServer(spec)
	next.catalog.setNames(old.catalog.names())
	b.mu.Lock()
	defer b.mu.Unlock()
	b.servers[slices.Index(b.servers, old)] = next
	return next, nil
}

// Servers returns every server, whatever its state, without waiting.
func (b *Bridge) Servers() []*Server {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.servers)
}

// Listings waits for the servers to start, and returns what each running one offers now.
// A Listing keeps its address for as long as nothing in it changes.
func (b *Bridge) Listings(ctx context.Context) ([]*Listing, error) {
	b.mu.Lock()
	ready := b.ready
	b.mu.Unlock()
	select {
	case <-ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if b.options.Patience > 0 {
		return b.Current(), nil
	}
	var refreshing sync.WaitGroup
	for _, s := range b.Servers() {
		if s.catalog.expire() && s.Status().State == Running {
			refreshing.Go(func() { s.lifecycle.refreshInTurn(ctx, ctx) })
		}
	}
	refreshing.Wait()
	return b.Current(), ctx.Err()
}

// Current returns what the servers that have started last offered, without waiting for anything.
func (b *Bridge) Current() (listings []*Listing) {
	for _, s := range b.Servers() {
		if listing := s.Listing(); listing != nil {
			listings = append(listings, listing)
		}
	}
	return listings
}

// Close stops all the servers together, and returns when none is left.
func (b *Bridge) Close() {
	b.end()
	b.mu.Lock()
	ready := b.ready
	all := slices.AppendSeq(slices.Clone(b.servers), maps.Keys(b.retiring))
	b.mu.Unlock()
	var stopping sync.WaitGroup
	for _, s := range all {
		stopping.Go(func() { _, _ = s.Disable(context.Background()) })
	}
	stopping.Wait()
	<-ready
}
