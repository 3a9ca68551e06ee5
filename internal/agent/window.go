package agent

import (
	"context"
	"fmt"
	"slices"

	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A Share is one part of the next request.
type Share struct {
	Label         string
	Bytes, Tokens int
}

// Window returns where the context window goes, and its size in tokens if that is known.
func (c *Conversation) Window(ctx context.Context) (shares []Share, size int, err error) {
	c.Model.learnWindow(ctx)
	if _, err := c.budget.Offer(ctx, c.chat.Messages()); err != nil {
		return nil, 0, err
	}
	plan := c.plan(c.system())
	known, err := c.host.Catalogue.Tools(ctx)
	if err != nil {
		return nil, 0, err
	}
	history := Share{Label: "history"}
	results := Share{Label: "results"}
	notices := Share{Label: "notices, " + textutil.Count(len(plan.Briefed), "tool")}
	for _, m := range c.chat.Messages() {
		size := m.Size()
		for _, briefing := range m.Briefings {
			notices.Bytes += len(briefing.Text)
			size -= len(briefing.Text)
		}
		if m.Role == loop.Tool {
			results.Bytes += size
		} else {
			history.Bytes += size
		}
	}
	shares = []Share{{Label: "system", Bytes: len(plan.Prefix.System)}}
	shares = append(shares, c.toolShares(known, plan.Listed)...)
	if notices.Bytes > 0 && plan.Prefix == c.chat.Prefix() {
		shares = append(shares, notices)
	}
	shares = append(shares, history, results)
	for i := range shares {
		shares[i].Tokens = c.chat.Tokens(shares[i].Bytes)
	}
	return shares, c.Model.windowSize(), nil
}

// toolShares returns a share for each origin of tools, even one with nothing loaded.
func (c *Conversation) toolShares(known, offered []*tools.Tool) (shares []Share) {
	own := slices.DeleteFunc(slices.Clone(offered), func(tool *tools.Tool) bool { return !tool.Internal })
	known = slices.Concat(known, own) // or find_tools would count as a loaded demo tool
	var origins []string
	for _, tool := range slices.Concat(known, offered) {
		if !slices.Contains(origins, tool.Origin()) {
			origins = append(origins, tool.Origin())
		}
	}
	for _, origin := range origins {
		all, _ := c.measureTools(known, origin)
		loaded, bytes := c.measureTools(offered, origin)
		label := origin + ", " + textutil.Count(loaded, "tool")
		if loaded < all {
			label = fmt.Sprintf("%s, %d of %s", origin, loaded, textutil.Count(all, "tool"))
		}
		shares = append(shares, Share{Label: label, Bytes: bytes})
	}
	return shares
}

func (c *Conversation) measureTools(list []*tools.Tool, origin string) (count, bytes int) {
	for _, tool := range list {
		if tool.Origin() == origin {
			count++
			bytes += c.Model.toolSize(tool)
		}
	}
	return count, bytes
}
