package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"agentchat/internal/agent/budget"
)

// repeated returns servers over and over, under new names, until they have count tools.
func repeated(servers []server, count int) (all []server) {
	for i := 0; count > 0; i++ {
		s := servers[i%len(servers)]
		s.Name = fmt.Sprintf("%s-%d", s.Name, i)
		s.Tools = s.Tools[:min(count, len(s.Tools))]
		all = append(all, s)
		count -= max(1, len(s.Tools))
	}
	return all
}

// timeSearch reports what indexing and find_tools cost among the tools of servers.
// Each query is a tool's name and the start of its description.
func timeSearch(kind string, servers []server) error {
	table, err := tableOf(servers)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	query := func() string {
		tool := table.Visible[random.IntN(len(table.Visible))]
		words := strings.Fields(strings.ReplaceAll(tool.OwnName, "_", " ") + " " + tool.Description)
		return strings.Join(words[:min(8, len(words))], " ")
	}
	began := time.Now()
	box, _, err := open(table, budget.DefaultTools, query())
	if err != nil {
		return err
	}
	indexing := time.Since(began)
	times := make([]time.Duration, 300)
	for i := range times {
		words := query()
		began := time.Now()
		if len(findTools(box, table, words)) == 0 {
			return fmt.Errorf("the search for %q found nothing", words)
		}
		times[i] = time.Since(began)
		if _, err := box.Offer(context.Background(), nil); err != nil {
			return err
		}
	}
	slices.Sort(times)
	fmt.Printf("Among %d %s tools: indexing %.0f ms, once; a search %.2f ms, and %.2f ms at the 99th percentile\n",
		len(table.Visible), kind, millis(indexing), millis(times[len(times)/2]), millis(times[len(times)*99/100]))
	return nil
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }
