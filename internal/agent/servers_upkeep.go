package agent

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// upkeepEvery is how often the files are looked at. A change counts once two looks agree, so its writer has finished.
const upkeepEvery = 500 * time.Millisecond

// Heal has servers that failed or crashed tried again in the background, until the host is closed.
func (s *Servers) Heal() {
	go s.bridge.Heal(func(server *mcpbridge.Server) {
		s.catalogue.current() // so that warnings about its tools come now
		s.announce(server, nil)
	})
}

// An upkeep keeps a host in step with the files that it was set up from.
type upkeep struct {
	*Servers
	choose  func([]config.Server) ([]config.Server, error)
	folder  *config.Folder // as it last was when all could be read
	refusal string         // why the files were last not taken, which is said once
	present []string       // the lists that were there when all could last be read
}

// FollowFiles applies changes of the server lists, the rules, the trust and the pins in the background, until ctx
// ends. choose picks the entries to run.
func (s *Servers) FollowFiles(ctx context.Context, choose func([]config.Server) ([]config.Server, error)) {
	u := &upkeep{Servers: s, choose: choose, folder: s.env.Folder}
	u.present, _ = u.checkLists() // none is known yet, and an empty one is reported when it changes
	go u.run(ctx, u.stamp())
}

func (u *upkeep) run(ctx context.Context, applied string) {
	if _, err := u.bridge.Listings(ctx); err != nil { // the servers need their names
		return
	}
	last := applied
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(upkeepEvery):
		}
		now := u.stamp()
		if now == last && now != applied {
			applied = now
			u.report(u.reread(ctx))
		}
		last = now
		u.followPins()
	}
}

// lists returns the files that the user has chosen to list servers in.
func (u *upkeep) lists() []string {
	return append([]string{u.env.Paths.Config()}, u.options.Servers.MCPConfig...)
}

// stamp changes whenever one of the files does.
func (u *upkeep) stamp() (stamp string) {
	paths := append(u.lists(), config.DotMCP)
	for _, list := range slices.Clone(paths) {
		if filepath.Base(list) == config.DotMCP { // these may restrict its servers
			beside := filepath.Join(filepath.Dir(list), ".claude")
			paths = append(paths, filepath.Join(beside, "settings.json"), filepath.Join(beside, "settings.local.json"))
		}
	}
	for _, path := range append(paths, config.DotEnv, u.env.Paths.Trust()) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			stamp += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return stamp
}

func (u *upkeep) report(err error) {
	if err == nil {
		u.refusal = ""
		return
	}
	if err.Error() != u.refusal {
		u.env.Events.Report(trace.Warning, fmt.Errorf("the last good config stays in force: %w", err))
	}
	u.refusal = err.Error()
}

// checkLists returns the lists that exist. One that is emptied or gone would take its deny rules with it.
func (u *upkeep) checkLists() (present []string, _ error) {
	for _, path := range u.lists() {
		info, err := os.Stat(path)
		switch {
		case err != nil && slices.Contains(u.present, path):
			return nil, err
		case err != nil:
		case info.Mode().IsRegular() && info.Size() == 0:
			return nil, fmt.Errorf("%s is empty", path)
		default:
			present = append(present, path)
		}
	}
	return present, nil
}

// reread changes nothing unless all the files can be used.
func (u *upkeep) reread(ctx context.Context) error {
	present, err := u.checkLists()
	if err != nil {
		return err
	}
	env := *u.env
	env.Ask = nil
	env.Events = u.sayOnce
	if err := env.readFiles(); err != nil {
		return err
	}
	isEdited := !bytes.Equal(env.Folder.Text(config.DotMCP), u.folder.Text(config.DotMCP))
	wasUsed, _ := u.folder.Trusted(config.DotMCP) // reading the servers reports a failure
	if isEdited && wasUsed && env.Folder.Text(config.DotMCP) != nil && !u.options.Servers.OnlyNamed {
		if err := env.Folder.CheckServers(); err != nil {
			return err
		}
	}
	entries, err := env.Servers(ctx, u.options.Servers)
	if err != nil {
		return err
	}
	entries, err = u.choose(entries)
	if err != nil {
		return err
	}
	rules, err := env.rules(u.options.Guard)
	if err != nil {
		return err
	}
	if err := u.policy.SetRules(rules); err != nil {
		return err
	}
	u.folder = env.Folder
	u.present = present
	u.apply(slices.DeleteFunc(entries, func(entry config.Server) bool { return entry.Spec.Name == "" }))
	u.catalogue.invalidate()
	return nil
}

// apply makes the servers that have a key those of entries. Only one that would start differently restarts.
func (u *upkeep) apply(entries []config.Server) {
	for _, server := range u.bridge.Servers() {
		key := server.Spec.Name
		if key == "" {
			continue
		}
		i := slices.IndexFunc(entries, func(entry config.Server) bool { return entry.Spec.Name == key })
		if i < 0 {
			u.bridge.Remove(server)
			u.entries.Delete(key)
			u.env.Events.Sayf(trace.Note, "%s is no longer listed, so it stops", key)
			continue
		}
		u.update(server, entries[i])
		entries = slices.Delete(entries, i, i+1)
	}
	var added []serverspec.Spec
	for _, entry := range entries {
		added = append(added, u.adopt(entry))
	}
	u.bridge.Add(added, u.announce)
}

func (u *upkeep) update(server *mcpbridge.Server, entry config.Server) {
	if problem := entry.Spec.Problem; problem != nil && !entry.Spec.Disabled && server.Listing() != nil {
		u.sayOnce.Report(trace.Warning, fmt.Errorf("%s keeps its last good entry: %w", server.Name(), problem))
		return
	}
	stored, _ := u.entries.Load(entry.Spec.Name)
	before, _ := stored.(config.Server)
	spec := u.adopt(entry)
	isMended := server.Spec.Problem != nil && spec.Problem == nil
	if isMended || !reflect.DeepEqual(howItStarts(before), howItStarts(entry)) {
		u.bridge.Swap(server, spec, u.announce)
	}
}

// howItStarts returns the parts of an entry that a running server cannot take in.
func howItStarts(entry config.Server) []any {
	spec := entry.Spec
	spec.Environ = nil // our own, which no file sets
	spec.Expanded = nil
	return []any{spec, entry.Grants, entry.OnDemand}
}

// followPins takes in what `mcp trust` has accepted in another process.
func (u *upkeep) followPins() {
	repinned := u.policy.Repinned()
	if len(repinned) == 0 {
		return
	}
	u.catalogue.invalidate()
	u.catalogue.current()
	for _, listing := range u.bridge.Current() {
		// What was accepted may be a later version than the one that runs, or sleeps, here.
		if slices.Contains(repinned, listing.Origin.Name) && u.catalogue.withholdsFrom(listing) {
			u.bridge.Swap(listing.Server, listing.Server.Spec, u.announce)
		}
	}
}

// withholdsFrom reports whether a tool of listing differs from its pin.
func (c *Catalogue) withholdsFrom(listing *mcpbridge.Listing) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.reviewed[listing].Tools, func(tool *tools.Tool) bool { return tool.Changed })
}
