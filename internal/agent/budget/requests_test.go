package budget

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

func readSample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/requests/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func sampleTools(t *testing.T) (list []*tools.Tool) {
	for name, definitions := range gjson.Parse(readSample(t, "tools.json")).ForEach {
		server := &tools.Server{Name: name.Str}
		for _, definition := range definitions.Array() {
			list = append(list, &tools.Tool{
				Name:        server.Name + "__" + definition.Get("name").Str,
				OwnName:     definition.Get("name").Str,
				Server:      server,
				Description: definition.Get("description").Str,
				Schema:      []byte(definition.Get("inputSchema").Raw),
			})
		}
	}
	return list
}

func TestALaterMessageGetsEveryToolThatAFirstWould(t *testing.T) {
	list := sampleTools(t)
	index := newSearchIndex(list)
	later := newRig(t, Options{ToolBudget: 2000}, list...)
	past := Past{System: strings.Repeat("-", shortChat)}
	for line := range strings.Lines(readSample(t, "requests.jsonl")) {
		question := gjson.Get(line, "question").Str
		later.say(question)
		past.Messages = later.messages
		plan := later.Plan(past)
		if past.Prefix != nil && plan.Prefix != past.Prefix {
			t.Fatalf("%s: the prefix changed", question)
		}
		past.Prefix = plan.Prefix
		if last := len(later.messages) - 1; plan.Briefing != nil {
			later.messages[last] = later.messages[last].Briefed(*plan.Briefing)
		}
		first := newRig(t, Options{ToolBudget: 2000}, list...)
		first.loaded.index = index
		for _, name := range first.say(question) {
			if tools.Find(slices.Concat(plan.Listed, plan.Briefed), name) == nil {
				t.Errorf("%s: %s is missing", question, name)
			}
		}
	}
}

// The tools are made up, and the requests are model-written and model-labelled. With -v, the misses are listed.
// The floors are what the search reaches: raise them when it gets better.
func TestRequestsFindTheirTools(t *testing.T) {
	const (
		leastLoaded = 135
		leastFirst  = 111
	)
	list := sampleTools(t)
	index := newSearchIndex(list)
	var total, loaded, first int
	for line := range strings.Lines(readSample(t, "requests.jsonl")) {
		total++
		question := gjson.Get(line, "question").Str
		want := gjson.Get(line, "tools.0").Str
		r := newRig(t, Options{ToolBudget: 2000}, list...)
		r.loaded.index = index
		if slices.ContainsFunc(r.say(question), func(name string) bool { return strings.HasSuffix(name, "__"+want) }) {
			loaded++
		} else {
			t.Logf("missed %s: %s", want, question)
		}
		matches := index.search(question)
		if len(matches) > 0 && matches[0].tool.OwnName == want {
			first++
		}
	}
	t.Logf("of %d requests, %d had their tool loaded, and %d had it ranked first", total, loaded, first)
	if loaded < leastLoaded || first < leastFirst {
		t.Errorf("want at least %d and %d", leastLoaded, leastFirst)
	}
}
