package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/store"
)

// A server is a name and its answer to tools/list. Its JSON form is the file that a stub is given.
type server struct {
	Name  string            `json:"name"`
	Tools []json.RawMessage `json:"tools"`

	Result string `json:"result,omitempty"` // follows the echo of a call's arguments
}

// readCatalogs reads files, or folders of them. Each holds one server's list of tools, or such lists by name.
func readCatalogs(paths []string) (servers []server, err error) {
	for _, path := range paths {
		files := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			files, _ = filepath.Glob(filepath.Join(path, "*.json"))
		}
		for _, file := range files {
			lists, err := readCatalog(file)
			if err != nil {
				return nil, err
			}
			for _, name := range slices.Sorted(maps.Keys(lists)) {
				unique := strings.ReplaceAll(name, " ", "_")
				for slices.ContainsFunc(servers, func(s server) bool { return s.Name == unique }) {
					unique += "-2"
				}
				servers = append(servers, server{Name: unique, Tools: lists[name]})
			}
		}
	}
	if len(paths) > 0 && len(servers) == 0 {
		return nil, fmt.Errorf("no .json catalogue in %s", strings.Join(paths, ", "))
	}
	return servers, nil
}

// readCatalog returns the lists of tools in a file, by server. A bare list is named after the file.
func readCatalog(file string) (map[string][]json.RawMessage, error) {
	text, err := store.ReadText(file)
	if err != nil {
		return nil, err
	}
	var list []json.RawMessage
	if err := json.Unmarshal(text, &list); err == nil {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		return map[string][]json.RawMessage{name: list}, nil
	}
	var lists map[string][]json.RawMessage
	if err := json.Unmarshal(text, &lists); err != nil {
		return nil, fmt.Errorf("%s is neither a list of tools nor such lists by server: %w", file, err)
	}
	return lists, nil
}

// echoTool is what the scripted model calls at each step.
const echoTool = `{"name":"echo","description":"Returns its arguments.",` +
	`"inputSchema":{"type":"object","properties":{"n":{"type":"integer"}}},` +
	`"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

// A textGenerator writes text whose words are as unevenly common as real ones.
type textGenerator struct{ zipf *rand.Zipf }

func newTextGenerator() textGenerator {
	const vocabulary = 8000
	return textGenerator{rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 4, vocabulary)}
}

func (b textGenerator) words(count int, separator string) string {
	const consonants = "bdfgklmnprstvz"
	const vowels = "aeiou"
	words := make([]string, count)
	for i := range words {
		for n := int(b.zipf.Uint64()) + 100; n > 0; n /= len(consonants) * len(vowels) {
			words[i] += string([]byte{consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)]})
		}
	}
	return strings.Join(words, separator)
}

// synthetic returns the same servers every time, with definitions of about 750 bytes.
func synthetic(count, toolsEach int) []server {
	text := newTextGenerator()
	servers := make([]server, count)
	for i := range servers {
		servers[i].Name = fmt.Sprintf("server%d", i)
		for j := range toolsEach {
			servers[i].Tools = append(servers[i].Tools, syntheticTool(text, j))
		}
	}
	return servers
}

func syntheticTool(text textGenerator, number int) json.RawMessage {
	properties := make([]string, 1+number%5)
	for i := range properties {
		properties[i] = fmt.Sprintf(`"%s%d":{"type":"string","description":"%s."}`,
			text.words(1, ""), i, text.words(12, " "))
	}
	name := text.words(2, "_")
	summary := text.words(10, " ")
	details := text.words(10+number%7*10, " ")
	const format = `{"name":"%s_%d","description":"%s. %s.","inputSchema":{"type":"object","properties":{%s}},` +
		`"annotations":{"readOnlyHint":true}}`
	return fmt.Appendf(nil, format, name, number, summary, details, strings.Join(properties, ","))
}
