package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

// parseDotEnv reads NAME=value lines. A line that cannot be read is an error only if it matters,
// since other programs keep their own syntax in the same file.
func parseDotEnv(text []byte, matters func(line string) bool) (map[string]string, error) {
	if len(text) == 0 {
		return nil, nil
	}
	// The library would take the rest of pa$SWORD for a variable. ${NAME} still refers to an earlier line.
	const dollar = "\uf8f1"
	escaped := strings.NewReplacer("${", "${", "$", dollar).Replace(string(text))
	variables, err := godotenv.Unmarshal(escaped)
	if err != nil { // it is not shown, since it quotes the rest of the file, secrets included
		variables, err = parseEachLine(escaped, matters)
	}
	if err != nil {
		return nil, err
	}
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, dollar, "$")
	}
	return variables, nil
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
