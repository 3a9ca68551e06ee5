package budget

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/rank"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

const (
	longestQuery  = 2000 // bytes; what the user typed comes first, and attachments follow
	longestField  = 4000 // bytes of a description, or of the parameters, that are searched
	minScoreShare = 0.2  // a match with less than this share of the best score is none
	namedBonus    = 1e6  // puts a tool that the query names before all others
)

// A searchIndex is the searchable form of the visible tools. Hidden ones are never in it.
type searchIndex struct {
	tools   []*tools.Tool
	servers []int // for each tool, a number that stands for its server
	index   *rank.Index
}

// How much a word counts in each part of a definition.
const (
	inToolName      = 5.0
	inServerName    = 7.0
	inLead          = 2.6
	inRest          = 0.4
	inParameterName = 2.0
	inParameterText = 0.7
)

func newSearchIndex(list []*tools.Tool) *searchIndex {
	docs := make([][]string, len(list))
	servers := make([]int, len(list))
	numbers := map[*tools.Server]int{}
	for i, tool := range list {
		server := ""
		if tool.Server != nil {
			server = tool.Server.Name
		}
		if _, known := numbers[tool.Server]; !known {
			numbers[tool.Server] = len(numbers)
		}
		// The first sentence says what a tool does; the rest is mostly how to call it.
		description := textutil.Clip(strings.TrimSpace(tool.Description), longestField)
		lead := description
		for _, end := range []string{"\n", ". ", "。"} {
			lead, _, _ = strings.Cut(lead, end)
		}
		names, text := parameters(tool)
		docs[i] = []string{tool.OwnName, server, lead, description[len(lead):], names, text}
		servers[i] = numbers[tool.Server]
	}
	index := rank.New(docs, inToolName, inServerName, inLead, inRest, inParameterName, inParameterText)
	return &searchIndex{tools: list, servers: servers, index: index}
}

// parameters returns the names of tool's parameters with their choices, and their descriptions.
func parameters(tool *tools.Tool) (names, text string) {
	var named, described []string
	gjson.GetBytes(tool.Schema, "properties").ForEach(func(name, property gjson.Result) bool {
		named = append(named, name.Str, property.Get("enum").Raw)
		described = append(described, property.Get("description").Str)
		return true
	})
	names = strings.Join(named, " ")
	text = strings.TrimSpace(strings.Join(described, " "))
	return textutil.Clip(names, longestField), textutil.Clip(text, longestField)
}

// search returns the tools that match query, best first.
// With sizePenalty above 0, a large tool must match better to earn its room.
func (s *searchIndex) search(query string, sizePenalty float64) (found []*tools.Tool) {
	query = textutil.Clip(query, longestQuery)
	scores := s.index.ScoreRelated(query, s.servers)
	names := namesIn(query)
	least := minScoreShare * slices.Max(append(scores, 0))
	var hits []rank.Hit
	for i, tool := range s.tools {
		if slices.Contains(names, tool.Name) || slices.Contains(names, tool.OwnName) {
			scores[i] += namedBonus
		}
		if scores[i] > least {
			penalty := math.Pow(float64(tool.Size()), sizePenalty)
			hits = append(hits, rank.Hit{Doc: i, Score: scores[i] / penalty})
		}
	}
	slices.SortFunc(hits, rank.BestFirst)
	for _, hit := range hits {
		found = append(found, s.tools[hit.Doc])
	}
	return found
}

// namesIn returns what in query may be a tool's name: all of it, and its words that could not be ordinary ones.
func namesIn(query string) []string {
	words := strings.FieldsFunc(query, func(r rune) bool { return !inName(r) })
	for word := range strings.FieldsFuncSeq(query, func(r rune) bool { return !inName(r) && r != '.' && r != '/' }) {
		word = strings.Trim(word, "./")
		if strings.ContainsAny(word, "./") { // as in admin.list_users
			words = append(words, word)
		}
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, "_") })
	return append(words, query)
}

func inName(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
