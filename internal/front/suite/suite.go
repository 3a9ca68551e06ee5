// Package suite reads the file of `agentchat test`, runs its cases through a Performer, and judges what they did.
package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/yamltree"
	"agentchat/internal/front/flow"
)

// The limits. docs/test.md states them.
const (
	MaxRuns = 1000

	maxCases    = 10_000
	maxFiles    = 1000     // that a case starts with
	maxRead     = 16 << 20 // bytes of file()
	maxEntries  = 100_000  // in a folder that is searched for changes
	maxKept     = 16_000   // bytes of one text in a report
	maxProblems = 50
)

// A Suite is a test file that has been read and found sound.
type Suite struct {
	Path    string
	Servers rawjson.Object // the entries of its mcpServers
	Cases   []*Case
}

// A Case does one thing: it calls Tool, reads Resource, gets GetPrompt, runs Flow, or sends Prompts to a model.
type Case struct {
	Name      string
	Line      int
	Tool      string
	Resource  string
	GetPrompt string
	Flow      string          // its path, as written
	Args      json.RawMessage // of the tool or the prompt, or the flow's inputs
	Prompts   []string
	Answers   []Answer

	flow     *flow.Flow
	fails    bool
	files    map[string]string // by clean, slashed path; nil if the case needs no folder of its own
	expect   []expectation
	passRate float64
}

// hasResult reports whether c makes one request, which may be expected to fail.
func (c *Case) hasResult() bool { return len(c.Prompts) == 0 }

func (c *Case) needsModel() bool { return !c.hasResult() || c.flow != nil && c.flow.NeedsModel() }

type expectation struct {
	line      int
	assertion *flow.Assertion
}

// An Answer replies to one question of a server: with Fields, by declining, or else with Text.
type Answer struct {
	Fields  json.RawMessage
	Decline bool
	Text    string
}

// IsText reports whether a answers a sampling request.
func (a Answer) IsText() bool { return a.Fields == nil && !a.Decline }

// Load reads the test file at path.
func Load(path string) (*Suite, error) {
	text, err := store.ReadText(path)
	if errors.Is(err, store.ErrNotUTF8) {
		return nil, err // it has its own hint
	}
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("cannot read the test file: %w", err),
			cmp.Or(fault.Hint(err), "give the path of a YAML or JSON file"))
	}
	return Parse(path, string(text))
}

// Parse is Load for a file's text.
func Parse(path, text string) (*Suite, error) {
	if len(text) > yamltree.MaxSize {
		return nil, fault.Usage(fmt.Errorf("%s is over the limit of %d MiB", path, yamltree.MaxSize>>20), "split it")
	}
	p := parser{suite: &Suite{Path: path}}
	root, err := yamltree.Read(text)
	if unreadable, ok := errors.AsType[*yamltree.Error](err); ok {
		p.problem(unreadable.Line, "%s", unreadable.Text)
	} else {
		p.parse(root)
	}
	if len(p.problems) > 0 {
		return nil, p.err()
	}
	return p.suite, nil
}

// Select keeps the cases whose names match one of globs, if there are any. Each glob must match a case.
func (s *Suite) Select(globs []string) error {
	if len(globs) == 0 {
		return nil
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".") // unlike in a path, * also matches a slash
	chosen := map[*Case]bool{}
	for _, glob := range globs {
		pattern, err := regexp.Compile(`^(?s:` + wildcards.Replace(regexp.QuoteMeta(glob)) + `)$`)
		if err != nil {
			return fault.Usage(fmt.Errorf("--run cannot be read: %w", err), "give a case's name")
		}
		found := false
		for _, c := range s.Cases {
			if pattern.MatchString(c.Name) {
				chosen[c] = true
				found = true
			}
		}
		if !found {
			return fault.Usage(fmt.Errorf("no case of %s matches %s", s.Path, glob),
				`--run matches whole names; write "*port*" for a part of one`)
		}
	}
	s.Cases = slices.DeleteFunc(s.Cases, func(c *Case) bool { return !chosen[c] })
	return nil
}

// NeedsModel reports whether any case is a prompt, or a flow that has one.
func (s *Suite) NeedsModel() bool {
	return slices.ContainsFunc(s.Cases, (*Case).needsModel)
}

// AnswersSampling reports whether any case has an answer for a sampling request. s may be nil.
func (s *Suite) AnswersSampling() bool {
	answers := func(c *Case) bool { return slices.ContainsFunc(c.Answers, Answer.IsText) }
	return s != nil && slices.ContainsFunc(s.Cases, answers)
}
