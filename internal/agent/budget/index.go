package budget

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rank"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

const (
	longestQuery  = 2000 // bytes; what the user typed comes first, and attachments follow
	longestField  = 4000 // bytes of a description, or of the parameters, that are searched
	minScoreShare = 0.1  // a match with less than this share of the best score is none
	namedBonus    = 1e6  // puts a tool that the query names before all others
)

// A searchIndex is the searchable form of the visible tools. Hidden ones are never in it.
type searchIndex struct {
	tools   []*tools.Tool
	servers []int // for each tool, a number that stands for its server
	index   *rank.Index
}

// The parts of a definition that are searched.
var (
	toolNameField      = rank.Field{Weight: 3.3, LengthCost: 0.15}
	serverNameField    = rank.Field{Weight: 4, LengthCost: 0.9}
	leadField          = rank.Field{Weight: 2.3, LengthCost: 0.15}
	restField          = rank.Field{Weight: 0.4, LengthCost: 0.7}
	parameterNameField = rank.Field{Weight: 0.8}
	parameterTextField = rank.Field{Weight: 0.33, LengthCost: 0.7}
)

func newSearchIndex(list []*tools.Tool) *searchIndex {
	go rank.Prepare()
	docs := make([][]string, len(list))
	servers := make([]int, len(list))
	numbers := map[*tools.Server]int{}
	read := map[uint64]parameterText{} // by the schema's hash, since servers and their tools repeat them
	seed := maphash.MakeSeed()
	for i, tool := range list {
		server := ""
		if tool.Server != nil {
			server = tool.Server.Name
		}
		if _, known := numbers[tool.Server]; !known {
			numbers[tool.Server] = len(numbers)
		}
		_, lead, rest := splitDescription(tool.Description)
		digest := maphash.Bytes(seed, tool.Schema)
		p, known := read[digest]
		if !known {
			p = parameters(tool.Schema)
			read[digest] = p
		}
		docs[i] = []string{tool.OwnName, server, lead, rest, p.names, p.descriptions}
		servers[i] = numbers[tool.Server]
	}
	index := rank.New(docs,
		toolNameField, serverNameField, leadField, restField, parameterNameField, parameterTextField)
	return &searchIndex{tools: list, servers: servers, index: index}
}

// parameterText is what is searched of a tool's parameters.
type parameterText struct {
	names        string // with their choices
	descriptions string
}

func parameters(schema []byte) parameterText {
	var named, described []string
	gjson.GetBytes(schema, "properties").ForEach(func(name, property gjson.Result) bool {
		named = append(named, name.Str, property.Get("enum").Raw)
		described = append(described, property.Get("description").Str)
		return true
	})
	return parameterText{
		names:        textutil.Clip(strings.Join(named, " "), longestField),
		descriptions: textutil.Clip(strings.TrimSpace(strings.Join(described, " ")), longestField),
	}
}

// A match is a tool that a search found.
type match struct {
	tool  *tools.Tool
	score float64
	named bool // the query has its name
}

func bestFirst(a, b match) int { return cmp.Compare(b.score, a.score) }

// search returns the tools that match query, best first.
func (s *searchIndex) search(query string) (found []match) {
	query = textutil.Clip(query, longestQuery)
	scores := s.index.ScoreRelated(query, s.servers)
	names := namesIn(query)
	least := minScoreShare * slices.Max(append(scores, 0))
	for i, tool := range s.tools {
		if slices.Contains(names, tool.Name) || slices.Contains(names, tool.OwnName) {
			found = append(found, match{tool, scores[i] + namedBonus, true})
		} else if scores[i] > least {
			found = append(found, match{tool, scores[i], false})
		}
	}
	slices.SortStableFunc(found, bestFirst)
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
