package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
)

const (
	maxTOML        = 1 << 20
	maxTOMLNesting = 50_000
	maxTimeout     = 24 * time.Hour
)

// isTOML goes by the name, unless the text is plainly JSON.
func isTOML(path string, text []byte) bool {
	return strings.EqualFold(filepath.Ext(path), ".toml") && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}

// fromTOML returns the JSON that says the same.
func fromTOML(path string, text []byte) ([]byte, error) {
	nesting := bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("."))
	if len(text) > maxTOML || nesting > maxTOMLNesting {
		err := fmt.Errorf("%s is over the limit for TOML: 1 MiB, and %d brackets and dots", path, maxTOMLNesting)
		return nil, fault.Usage(err, "copy its servers to a file of their own")
	}
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	tables := map[string]any{}
	err := toml.Unmarshal(text, &tables)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			cause = fmt.Sprintf("line %d: %s", line, cause)
		}
		return nil, fault.Usage(fmt.Errorf("%s: %s", path, cause), "correct the TOML")
	}
	plain, err := json.Marshal(tables)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("%s: %w", path, err), "use ordinary numbers and tables")
	}
	return plain, nil
}

// fillFromCodex reads the keys in which Codex names variables and timeouts.
func (s *Server) fillFromCodex(entry gjson.Result) error {
	s.Spec.StartTimeout = cmp.Or(
		duration(entry.Get("startup_timeout_sec"), time.Second),
		duration(entry.Get("startup_timeout_ms"), time.Millisecond))
	s.Spec.ToolTimeout = duration(entry.Get("tool_timeout_sec"), time.Second)
	if s.Spec.URL == "" {
		for _, item := range entry.Get("env_vars").Array() {
			name := cmp.Or(item.Str, item.Get("name").Str)
			value, set := os.LookupEnv(name)
			if _, given := s.Spec.Env[name]; set && !given {
				s.Spec.Env[name] = value
			}
		}
		return nil
	}
	for header, name := range stringMap(entry.Get("env_http_headers")) {
		if value := os.Getenv(name); value != "" {
			s.Spec.Headers[header] = value
		}
	}
	name := entry.Get("bearer_token_env_var").Str
	if name == "" {
		return nil
	}
	token := strings.TrimSpace(os.Getenv(name))
	if token == "" && name != strings.ToUpper(name) { // it may be the token itself
		return errors.New("the variable that its bearer_token_env_var names is not set")
	}
	if token == "" {
		return fault.WithHint(fmt.Errorf("the variable %s is not set", name), "set it to the server's token")
	}
	s.Spec.Headers["Authorization"] = "Bearer " + token
	return nil
}

func duration(count gjson.Result, unit time.Duration) time.Duration {
	return time.Duration(min(max(count.Num, 0)*float64(unit), float64(maxTimeout)))
}

// codex reads its settings for single tools. Its lists of tools are among the entryFilters.
func (im *importer) codex() {
	tools := rawjson.Members(im.entry.Get("tools"))
	byDefault := im.entry.Get("default_tools_approval_mode").Str
	if len(tools) == 0 && byDefault == "" {
		return
	}
	im.decideBy("tools", func(tool string) string {
		own := tools.Get(tool)
		switch {
		case own.Type == gjson.False || own.Get("enabled").Type == gjson.False:
			return "deny"
		case cmp.Or(own.Get("approval_mode").Str, byDefault) == "prompt":
			return "ask"
		}
		return ""
	})
}
