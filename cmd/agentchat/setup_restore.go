package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"agentchat/internal/agent"
	"agentchat/internal/agent/chat"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/trace"
)

// savedSetupOf returns the zero value for a chat that has none.
func (c *chatRun) savedSetupOf(id string) (setup savedSetup, _ error) {
	saved := chat.SetupOf(c.env.Paths.Chats(), id)
	if saved == nil {
		return setup, nil
	}
	err := json.Unmarshal(saved, &setup)
	if err := store.CheckVersion("the setup of the chat "+id, setup.Version, setupVersion); err != nil {
		return setup, err
	}
	if err != nil {
		return setup, fault.WithHint(fmt.Errorf("the setup of the chat %s is damaged: %w", id, err),
			"remove "+id+".labels from "+c.env.Paths.Chats())
	}
	return setup, nil
}

// restoreSetup gives the flags that were left out the values that the chat of --continue or --resume last had.
func (c *chatRun) restoreSetup(flags *pflag.FlagSet) error {
	id, err := c.env.FindChat(c.options.Chat)
	if err != nil || id == "" {
		return err
	}
	c.options.Chat.Resume = id // another chat may become the latest meanwhile
	setup, err := c.savedSetupOf(id)
	if err != nil {
		return err
	}
	restored, leftOut := setup.flagsFor(c.env.Folder.Dir, flags.Changed, c.options.Servers.Sandbox)
	restored = append(restored, setup.restrictions(c.env.Restrictions(c.options.Guard), flags.Changed)...)
	hadURL := flags.Changed("base-url")
	for i, flag := range restored {
		if err := flags.Set(flag.name, flag.value); err != nil {
			return fmt.Errorf("the saved --%s of the chat %s cannot be used: %w", flag.name, id, err)
		}
		restored[i].isSwitch = flags.Lookup(flag.name).NoOptDefVal != ""
	}
	if mark := c.keyMark(); !hadURL && mark != "" && mark != setup.KeyMark {
		return fault.Usage(errors.New("the API key is not the one that this chat sent to its endpoint"),
			"to send it there, add --base-url "+shellQuote(runtime.GOOS, c.options.Model.Settings.BaseURL))
	}
	c.given = append(restored, c.given...)
	c.options.Guard.Allowlist = setup.Allowlist
	if !slices.ContainsFunc([]string{"workspace", "mcp-config"}, c.wasTyped(restored)) {
		c.options.Servers.Disabled = setup.Disabled
	}
	c.sayRestored(restored, leftOut)
	return c.readBudget() // the profile may have one
}

// wasTyped returns a test for the flags on the command line, which follow the restored ones in c.given.
func (c *chatRun) wasTyped(restored []givenFlag) func(name string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(c.given[len(restored):], func(flag givenFlag) bool { return flag.name == name })
	}
}

func (c *chatRun) sayRestored(restored []givenFlag, leftOut []string) {
	var words []string
	for _, flag := range restored {
		switch {
		case !flag.isSwitch:
			words = append(words, "--"+flag.name, shellQuote(runtime.GOOS, flag.value))
		case flag.value == "true":
			words = append(words, "--"+flag.name)
		}
	}
	screen := c.terminal.Screen
	if len(words) > 0 {
		c.env.Events.Sayf(trace.Note, screen.Translate("as before: %s"), strings.Join(words, " "))
	}
	if len(leftOut) > 0 {
		c.env.Events.Sayf(trace.Note, screen.Translate("not brought back: %s"), strings.Join(leftOut, "; "))
	}
}

// flagsFor returns the saved flags that hold in folder beside those that are given, and says why others do not.
func (s savedSetup) flagsFor(
	folder string, given func(string) bool, sandbox bool,
) (kept []givenFlag, leftOut []string) {
	newEndpoint := slices.ContainsFunc([]string{"base-url", "provider", "profile"}, given)
	lostEndpoint := slices.Contains(s.Flags, savedFlag{Name: "base-url", Withheld: true})
	unconfined := given("sandbox") && !sandbox
	for _, flag := range s.Flags {
		name := "--" + flag.Name
		switch {
		case given(flag.Name):
		case newEndpoint && slices.Contains(endpointFlags, flag.Name):
		case given("model") && flag.Name == "context-window":
		case unconfined && strings.HasPrefix(flag.Name, "sandbox-"):
		case flag.Withheld:
			leftOut = append(leftOut, name+", which may hold a secret")
		case lostEndpoint && slices.Contains(endpointFlags, flag.Name):
		case folder != s.Folder && slices.Contains(folderFlagNames, flag.Name) && flag.Value != "false":
			leftOut = append(leftOut, name+", which was for "+s.Folder)
		case flag.Name == "mcp-config" && (flag.Digest == "" || flag.Digest != fileDigest(flag.Value)):
			leftOut = append(leftOut, name+" "+flag.Value+", which has changed")
		default:
			kept = append(kept, givenFlag{name: flag.Name, value: flag.Value})
		}
	}
	return kept, slices.Compact(leftOut)
}

// restrictions returns the flags that add what the chat had and now lacks. Only --mask=false or the like lifts one.
func (s savedSetup) restrictions(now agent.GuardOptions, given func(string) bool) (flags []givenFlag) {
	addRules := func(name string, before, present []string) {
		for _, rule := range before {
			if slices.Contains(present, rule) {
				continue
			}
			var read []string
			err := ruleList{&read}.Set(rule)
			if err != nil || !slices.Equal(read, []string{rule}) { // the flag also takes a line of CSV
				rule = `"` + strings.ReplaceAll(rule, `"`, `""`) + `"`
			}
			flags = append(flags, givenFlag{name: name, value: rule})
		}
	}
	addRules("deny", s.Deny, now.Deny)
	addRules("ask", s.Ask, now.Ask)
	if s.Mask && !now.Mask && !given("mask") {
		flags = append(flags, givenFlag{name: "mask", value: "true"})
	}
	if s.Strict && !now.Strict && !given("strict") {
		flags = append(flags, givenFlag{name: "strict", value: "true"})
	}
	return flags
}

func (s savedSetup) values(names ...string) (values []string) {
	for _, flag := range s.Flags {
		if slices.Contains(names, flag.Name) {
			values = append(values, flag.Name+"="+flag.Value)
		}
	}
	slices.Sort(values)
	return values
}

// isStricterThan reports whether s confined the chat in a way that now does not.
func (s savedSetup) isStricterThan(now savedSetup) bool {
	exceeds := func(list, limit []string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return !slices.Contains(limit, item) })
	}
	grants := []string{"sandbox-read", "sandbox-write", "sandbox-net"}
	sandboxed := savedFlag{Name: "sandbox", Value: "true"}
	if slices.Contains(s.Flags, sandboxed) &&
		(!slices.Contains(now.Flags, sandboxed) || exceeds(now.values(grants...), s.values(grants...))) {
		return true
	}
	if len(s.Allowlist) > 0 && (len(now.Allowlist) == 0 || exceeds(now.Allowlist, s.Allowlist)) {
		return true
	}
	return exceeds(s.Deny, now.Deny) || exceeds(s.Ask, now.Ask) || s.Mask && !now.Mask || s.Strict && !now.Strict
}

// resumeWithin is /resume. The servers and the guard are the process's and stay, so a chat that was more confined
// is refused. Its model comes back if the endpoint is the same.
func (c *chatRun) resumeWithin(conversation *agent.Conversation, name string) error {
	id, err := c.env.FindChat(agent.ChatOptions{Resume: name})
	if err != nil || id == conversation.Status().ChatID {
		return err
	}
	setup, err := c.savedSetupOf(id)
	if err != nil {
		return err
	}
	now := c.describeSetup(conversation.Setup(), nil)
	if setup.isStricterThan(now) {
		return fault.WithHint(errors.New("that chat ran under a sandbox, rules or a mask that this one lacks"),
			"leave, and run `agentchat --resume "+id+"`")
	}
	if err := conversation.Resume(id); err != nil || setup.Version == 0 {
		return err
	}
	differs := func(names ...string) bool { return !slices.Equal(setup.values(names...), now.values(names...)) }
	otherEndpoint := differs("base-url", "provider", "profile")
	if otherEndpoint || differs("workspace", "mcp", "mcp-config") {
		c.visited = append(c.visited, id)
		const note = "that chat had other servers or another endpoint; `agentchat --resume %s` brings them back"
		c.env.Events.Sayf(trace.Note, c.terminal.Screen.Translate(note), id)
	}
	models := setup.values("model")
	if otherEndpoint || !differs("model") || len(models) == 0 {
		return nil
	}
	model := strings.TrimPrefix(models[0], "model=")
	if err := conversation.Model.Rename(model); err != nil {
		return err
	}
	c.env.Events.Sayf(trace.Note, c.terminal.Screen.Translate("now using %s"), model)
	return nil
}
