package demo

import (
	"cmp"
	"context"
	"math"
	"path"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"agentchat/internal/base/rank"
	"agentchat/internal/tools"
)

const (
	defaultHits = 3
	maxHits     = 20
	maxNotes    = 5
	passageSize = 1200 // bytes: a few paragraphs
)

type article struct{ id, title, mime, text string }

// A passage is the unit of search: a section of an article, or a piece of a long one.
type passage struct {
	DocID   string  `json:"docId"`
	Title   string  `json:"title"`
	Section string  `json:"section,omitempty"`
	Text    string  `json:"text"`
	Score   float64 `json:"score"`
}

// A library is the articles at one moment. Once filled it does not change.
type library struct {
	stamp    string
	notes    []string
	articles []*article
	byID     map[string]*article
	passages []passage
	index    func() *rank.Index
}

func newLibrary(stamp string, notes []string) *library {
	lib := &library{stamp: stamp, notes: notes, byID: map[string]*article{}}
	lib.index = sync.OnceValue(func() *rank.Index {
		docs := make([][]string, len(lib.passages))
		for i, p := range lib.passages {
			docs[i] = []string{p.Title, p.Section, p.Text}
		}
		heading := rank.Field{Weight: 2, LengthCost: rank.UsualLengthCost}
		body := rank.Field{Weight: 1, LengthCost: rank.UsualLengthCost}
		return rank.New(docs, heading, heading, body)
	})
	return lib
}

func (l *library) add(name, text string) {
	a := &article{id: strings.TrimSuffix(name, path.Ext(name)), mime: articleType(name), text: text}
	if l.byID[a.id] != nil {
		a.id = name // returns.txt beside returns.md
	}
	parts := sections(text)
	for _, part := range parts {
		a.title = cmp.Or(a.title, part.heading)
	}
	a.title = cmp.Or(a.title, a.id)
	for i, part := range parts {
		if i == len(parts)-1 && strings.TrimSpace(part.body) == "" {
			part.body = part.heading // a note that is only a heading can still be found
		}
		if part.heading == a.title {
			part.heading = ""
		}
		for _, piece := range pieces(part.body) {
			l.passages = append(l.passages, passage{DocID: a.id, Title: a.title, Section: part.heading, Text: piece})
		}
	}
	l.articles = append(l.articles, a)
	l.byID[a.id] = a
}

type section struct{ heading, body string }

// sections splits text at its Markdown headings.
func sections(text string) (parts []section) {
	var heading string
	var start, at int
	var fenced bool // a # in a code block is a comment
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			fenced = !fenced
		}
		rest := strings.TrimLeft(line, "#")
		isHeading := rest != line && strings.IndexFunc(rest, unicode.IsSpace) == 0
		if isHeading && !fenced {
			parts = append(parts, section{heading, text[start:at]})
			heading = strings.TrimSpace(rest)
			start = at + len(line)
		}
		at += len(line)
	}
	return append(parts, section{heading, text[start:]})
}

// pieces cuts text to passageSize, each time at the best break that it has.
func pieces(text string) (out []string) {
	text = strings.TrimSpace(text)
	for len(text) > passageSize {
		end := passageSize
		for !utf8.RuneStart(text[end]) {
			end--
		}
		for _, mark := range []string{"\n\n", "。", ". ", "\n", " "} {
			if i := strings.LastIndex(text[:end], mark); i > passageSize/4 {
				end = i + len(mark)
				break
			}
		}
		out = append(out, strings.TrimSpace(text[:end]))
		text = strings.TrimSpace(text[end:])
	}
	if text != "" {
		out = append(out, text)
	}
	return out
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"What to look for"`
	K     int    `json:"k,omitempty" jsonschema:"How many passages (default 3, at most 20)"`
}

type searchResult struct {
	Results []passage `json:"results"`
	Notes   []string  `json:"notes,omitempty"`
}

func (d *Demo) searchKnowledge(_ context.Context, args searchArgs) tools.Result {
	if strings.TrimSpace(args.Query) == "" {
		return tools.Failf("query is empty; give a few words to look for")
	}
	if args.K < 0 {
		return tools.Failf("k is negative; give 1 to %d, or leave it out", maxHits)
	}
	lib, err := d.kb.load()
	if err != nil {
		return tools.Failf("%v", err)
	}
	found := searchResult{Results: []passage{}}
	limit := min(cmp.Or(args.K, defaultHits), maxHits)
	for _, hit := range lib.index().Search(args.Query, limit) {
		p := lib.passages[hit.Doc]
		p.Score = math.Round(hit.Score*100) / 100
		found.Results = append(found.Results, p)
	}
	switch {
	case len(lib.articles) == 0:
		found.Notes = []string{"the knowledge base has no .md or .txt files"}
	case len(found.Results) == 0:
		found.Notes = []string{"nothing matches; try other words, or another language"}
	}
	found.Notes = append(found.Notes, lib.notes[:min(len(lib.notes), maxNotes)]...)
	return tools.Data(found)
}
