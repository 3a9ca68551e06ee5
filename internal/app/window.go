package app

import (
	"context"
	"fmt"
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

// A Share is one part of the next request.
type Share struct {
	Label         string
	Bytes, Tokens int
}

// Window returns where the context window goes, and its size in tokens if the user has given it.
func (s *Session) Window(ctx context.Context) (shares []Share, size int, err error) {
	offered, err := s.box.Offer(ctx, s.Chat.Messages())
	if err != nil {
		return nil, 0, err
	}
	table, err := s.Table(ctx)
	if err != nil {
		return nil, 0, err
	}
	add := func(label string, bytes int) {
		i := slices.IndexFunc(shares, func(share Share) bool { return share.Label == label })
		if i < 0 {
			i = len(shares)
			shares = append(shares, Share{Label: label})
		}
		shares[i].Bytes += bytes
		shares[i].Tokens = s.Chat.Tokens(shares[i].Bytes)
	}
	add("system", len(s.system()))
	loaded := map[string]int{}
	known := map[string]int{}
	for _, tool := range offered {
		loaded[tool.Origin()]++
	}
	for _, tool := range table.Visible {
		known[tool.Origin()]++
	}
	label := func(tool *tools.Tool) string {
		origin := tool.Origin()
		if loaded[origin] < known[origin] {
			return fmt.Sprintf("%s, %d of %s", origin, loaded[origin], textutil.Count(known[origin], "tool"))
		}
		return origin + ", " + textutil.Count(loaded[origin], "tool")
	}
	for _, tool := range table.Visible { // a server with nothing loaded is shown too
		add(label(tool), 0)
	}
	for _, tool := range offered {
		add(label(tool), tool.Size())
	}
	add("history", 0)
	add("results", 0)
	for _, m := range s.Chat.Messages() {
		if m.Role == loop.Tool {
			add("results", m.Size())
		} else {
			add("history", m.Size())
		}
	}
	return shares, s.models.settings.ContextWindow, nil
}
