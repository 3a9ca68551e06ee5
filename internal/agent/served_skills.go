package agent

import (
	"context"
	"errors"
	"slices"

	"agentchat/internal/agent/skills"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A server's skill goes before the guard as one more tool, which no model is offered. So the rules, the pins, the
// scan and the audit log apply to it as they are.

// A servedSkill is a server's skill, and what the guard has made of it.
type servedSkill struct {
	*mcpbridge.Skill
	reviewed *tools.Tool
}

// forReview returns the tools of listing, and then those that stand for its skills.
func forReview(listing *mcpbridge.Listing) []*tools.Tool {
	all := slices.Clip(listing.Tools)
	for _, skill := range listing.Skills {
		all = append(all, skill.Tool)
	}
	return all
}

// takeSkills notes the skills among what was reviewed of listing, and returns the rest. The caller holds mu.
func (c *Catalogue) takeSkills(listing *mcpbridge.Listing, reviewed []*tools.Tool) []*tools.Tool {
	first := len(reviewed) - len(listing.Skills)
	for i, skill := range listing.Skills {
		c.served = append(c.served, servedSkill{skill, reviewed[first+i]})
	}
	for _, skipped := range listing.SkippedSkills {
		c.sayOnce.Sayf(trace.Warning, "%s: %s", listing.Origin.Name, skipped)
	}
	return reviewed[:first]
}

// skillTools makes the servers' skills ready for a chat, and returns use_skill if there are any skills at all.
// The caller holds mu.
func (c *Catalogue) skillTools() []*tools.Tool {
	g := c.guidance()
	c.servedSet = nil
	if !g.takesServed || len(c.served) == 0 {
		return g.tools
	}
	for _, skill := range c.served {
		if skill.reviewed.Hidden && !skill.reviewed.Changed { // a rule denies it
			continue
		}
		c.servedSet = append(c.servedSet, skills.Served(skill.reviewed, skill.Skill))
		if _, isLocal := g.skills.Get(skill.Name); isLocal {
			c.sayOnce.Sayf(trace.Note, "%s is a local skill; its server's namesake is %s", skill.Name, skill.Tool.Name)
		}
	}
	if len(c.servedSet) == 0 {
		return g.tools
	}
	return []*tools.Tool{slices.Concat(g.skills, c.servedSet).Tool()}
}

// servedSkills returns the servers' skills in the last Table, as a chat uses them.
func (c *Catalogue) servedSkills() skills.Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.servedSet)
}

// servedSkillsPrompt lists the servers' skills for the model.
func (c *Conversation) servedSkillsPrompt() string {
	set := c.host.Catalogue.servedSkills()
	for i, skill := range set {
		set[i].Description = c.guard.Mask(context.Background(), skill.Via.Server, skill.Description)
	}
	return set.ServedPrompt(c.Model.skillBudget)
}

// loadSkill returns the instructions of a skill that the user has named.
func (c *Conversation) loadSkill(ctx context.Context, skill skills.Skill, arguments string) (tools.Result, error) {
	if skill.Via == nil {
		return skill.Load(ctx, arguments)
	}
	args := rawjson.Encode(map[string]string{"name": skill.Name, "arguments": arguments})
	call := tools.Call{Args: args, Author: tools.ByUser, Caller: c.caller}
	result := c.guard.Run(ctx, skill.Via, call, guard.Whole)
	if result.Failed {
		return result, errors.New(result.Text)
	}
	return result, nil
}

// admitSkill lets the instructions of a server's skill into the turn that begins.
func (c *Conversation) admitSkill(ctx context.Context, skill skills.Skill, content tools.Result) tools.Result {
	if skill.Via == nil {
		return content
	}
	source := guard.Source{Server: skill.Via.Server, What: "the skill " + skill.Name, OpenWorld: skill.Via.OpenWorld}
	return c.guard.Admit(ctx, source, content, guard.Whole)
}

// skillNews returns the lines about servers' skills that the prompt now adds to had, unless it drops one.
func skillNews(had, now string) (news string, possible bool) {
	left := map[string]bool{}
	for _, line := range skills.ServedLines().FindAllString(had, -1) {
		left[line] = true
	}
	for _, line := range skills.ServedLines().FindAllString(now, -1) {
		if !left[line] {
			news += line
		}
		delete(left, line)
	}
	return news, len(left) == 0
}
