package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
)

// parseDotEnv reads NAME=value lines. A line that cannot be read is an error only if it matters,
// since other programs keep their own syntax in the same file.
func parseDotEnv(path string, text []byte, matters func(line string) bool) (map[string]string, error) {
	if len(text) == 0 {
		return nil, nil
	}
	// The library would take the rest of pa$SWORD for a variable. ${NAME} still refers to an earlier line.
	const dollar = "\uf8f1"
	escaped := strings.NewReplacer("${", "${", "$", dollar, "\r\n", "\n", "\r", "\n").Replace(string(text))
	// The library turns bytes that are not UTF-8 into U+FFFD, so a mark shows which values had them.
	const notUTF8 = "\uf8f2"
	lines := strings.Split(escaped, "\n")
	escaped = strings.ToValidUTF8(escaped, notUTF8)
	variables, err := godotenv.Unmarshal(escaped)
	if err != nil { // it is not shown, since it quotes the rest of the file, secrets included
		variables, err = parseEachLine(escaped, matters)
	}
	if err != nil {
		err = fault.Usage(fmt.Errorf("%s: %w", path, err), "correct the line")
		return nil, cmp.Or(checkLines(path, lines, matters), err)
	}
	for name, value := range variables {
		if strings.Contains(value, notUTF8) && matters(name) {
			return nil, cmp.Or(checkLines(path, lines, matters), store.CheckText(path, text))
		}
		variables[name] = strings.ReplaceAll(value, dollar, "$")
	}
	return variables, nil
}

// checkLines checks the encoding of the lines that matter.
func checkLines(path string, lines []string, matters func(line string) bool) error {
	kept := make([]string, len(lines))
	for i, line := range lines {
		if matters(line) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			kept[i] = line
		}
	}
	return store.CheckText(path, []byte(strings.Join(kept, "\n")))
}

func parseEachLine(text string, matters func(line string) bool) (map[string]string, error) {
	variables := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		parsed, err := godotenv.Unmarshal(line + "\n")
		if err != nil && matters(line) {
			return nil, fmt.Errorf("line %d is not NAME=value with its quotes closed", i+1)
		}
		maps.Copy(variables, parsed)
	}
	return variables, nil
}

// setsOurVariable reports whether a line of ./.env is about a variable that agentchat reads.
func setsOurVariable(line string) bool {
	name := regexp.MustCompile(`^\s*(?:export\s+)?(\w*)`).FindStringSubmatch(line)[1]
	for _, provider := range Providers {
		if slices.Contains(provider.KeyVars, name) {
			return true
		}
	}
	return strings.Contains(name, "OPENAI_") || strings.HasPrefix(name, "AGENT_GUARD_")
}
