package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
)

// workIn makes a working folder with these files, and an environment with only these settings.
func workIn(t *testing.T, env string, files map[string]string) Paths {
	t.Chdir(t.TempDir())
	for _, name := range []string{"OPENAI_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY", "DEEPSEEK_API_KEY", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"} {
		t.Setenv(name, "")
	}
	for _, setting := range strings.Fields(env + " AGENTCHAT_HOME=.") {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	paths, err := FindPaths()
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func resolve(paths Paths, flags Model, profile string) (Resolved, error) {
	file, err := Load(paths.Config())
	if err != nil {
		return Resolved{}, err
	}
	folder, err := OpenFolder(paths)
	if err != nil {
		return Resolved{}, err
	}
	return Resolve(flags, profile, folder, file)
}

func TestResolve(t *testing.T) {
	const stored = `{"baseUrl": "http://file", "apiKey": "file-key", "model": "file-model",
		"profiles": {"work": {"provider": "deepseek", "apiKeyEnv": "WORK_KEY", "model": "work-model"}}}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("# mine\r\nexport OPENAI_MODEL='模型'\r\nOPENAI_BASE_URL=\"http://dot\"\r\n")
	for name, test := range map[string]struct {
		flags                      Model
		profile, env, dotenv, file string
		want                       string // URL, key and model; or part of the error
		risky                      bool
	}{
		"nothing":                           {want: "  "},
		"a key alone means OpenAI":          {env: "OPENAI_API_KEY=k", want: "https://api.openai.com/v1 k "},
		"the file":                          {file: stored, want: "http://file file-key file-model"},
		".env beats the file":               {dotenv: "OPENAI_MODEL=dot", file: stored, want: "http://file file-key dot"},
		"the environment beats .env":        {env: "OPENAI_MODEL=env", dotenv: "OPENAI_MODEL=dot", want: "  env"},
		"flags beat the environment":        {flags: Model{Name: "flag"}, env: "OPENAI_MODEL=env", want: "  flag"},
		"a stored key stays with its URL":   {flags: Model{BaseURL: "http://flag"}, file: stored, want: "http://flag  file-model"},
		"a profile beats the environment":   {profile: "work", env: "WORK_KEY=w OPENAI_MODEL=env OPENAI_API_KEY=k", file: stored, want: "https://api.deepseek.com w work-model"},
		"an unknown profile":                {profile: "play", file: stored, want: `no profile called "play"`},
		"a provider takes its own key":      {flags: Model{Provider: "deepseek"}, env: "OPENAI_API_KEY=k", dotenv: "DEEPSEEK_API_KEY=d", want: "https://api.deepseek.com d "},
		"and never OpenAI's":                {flags: Model{Provider: "deepseek"}, env: "OPENAI_API_KEY=k", want: "needs an API key"},
		"a local provider needs none":       {flags: Model{Provider: "ollama"}, env: "OPENAI_API_KEY=k", want: "http://localhost:11434/v1  "},
		"azure":                             {flags: Model{Provider: "azure"}, env: "AZURE_OPENAI_ENDPOINT=https://a/ AZURE_OPENAI_API_KEY=z", want: "https://a/openai/v1 z "},
		".env with its own key":             {dotenv: "OPENAI_BASE_URL=http://dot\nOPENAI_API_KEY=d", want: "http://dot d "},
		".env drawing a key":                {env: "OPENAI_API_KEY=k", dotenv: "OPENAI_BASE_URL=http://dot", want: "http://dot k ", risky: true},
		".env drawing an azure key":         {flags: Model{Provider: "azure"}, env: "AZURE_OPENAI_API_KEY=z", dotenv: "AZURE_OPENAI_ENDPOINT=https://a", want: "https://a/openai/v1 z ", risky: true},
		".env drawing headers":              {dotenv: "OPENAI_BASE_URL=http://dot", file: `{"headers": {"X-Key": "h"}}`, want: "http://dot  ", risky: true},
		".env replacing an endpoint":        {dotenv: "OPENAI_BASE_URL=http://dot", file: stored, want: "http://dot  file-model", risky: true},
		".env cannot quote the environment": {env: "PRIVATE=p", dotenv: "OPENAI_BASE_URL=http://dot\nOPENAI_API_KEY=${PRIVATE}", want: "http://dot  "},
		".env as Notepad saves it":          {dotenv: utf16, want: "http://dot  模型"},
		"a broken .env":                     {dotenv: "A=1\nOPENAI_API_KEY=\"open\nB=2\n", want: ".env: line 2"},
		"another program's .env":            {dotenv: "what is this {", want: "  "},
		"another program's lines":           {dotenv: "my-app.name=x\nOPENAI_MODEL=a$B1\nDEBUG\n", want: "  a$B1"},
		"a default profile's own key":       {env: "OPENAI_API_KEY=k WORK_KEY=w", file: `{"profile": "p", "profiles": {"p": {"baseUrl": "http://p", "apiKeyEnv": "WORK_KEY"}}}`, want: "http://p w "},
		"is never replaced by OpenAI's":     {env: "OPENAI_API_KEY=k", file: `{"baseUrl": "http://p", "apiKeyEnv": "WORK_KEY"}`, want: "needs an API key"},
		"a key stored for the provider":     {flags: Model{Provider: "deepseek"}, env: "K=s", file: `{"provider": "deepseek", "apiKey": "${K}"}`, want: "https://api.deepseek.com s "},
		"a stored key beats OpenAI's":       {env: "OPENAI_API_KEY=k", file: stored, want: "http://file file-key file-model"},
		"and that of .env":                  {dotenv: "OPENAI_API_KEY=d", file: stored, want: "http://file file-key file-model"},
		"also when a flag names its URL":    {flags: Model{BaseURL: "http://file/"}, env: "OPENAI_API_KEY=k", file: stored, want: "http://file/ file-key file-model"},
		"also under OpenAI's preset":        {env: "OPENAI_API_KEY=k", file: `{"provider": "openai", "baseUrl": "http://p", "apiKey": "own"}`, want: "http://p own "},
		"also in a header":                  {env: "OPENAI_API_KEY=k", file: `{"baseUrl": "http://p", "headers": {"Api-Key": "own"}}`, want: "http://p  "},
		"but not at OpenAI":                 {env: "OPENAI_API_KEY=k", file: `{"provider": "openai", "apiKey": "own"}`, want: "https://api.openai.com/v1 k "},
		"nor if variables name both":        {env: "OPENAI_API_KEY=k OPENAI_BASE_URL=http://file", file: stored, want: "http://file k file-model"},
		"a stored URL with no key":          {env: "OPENAI_API_KEY=k", file: `{"baseUrl": "http://p"}`, want: "http://p k "},
		"variables keep their key":          {profile: "p", env: "OPENAI_API_KEY=k OPENAI_BASE_URL=http://env", file: `{"profiles": {"p": {"baseUrl": "http://p"}}}`, want: "http://p  "},
		"and so does .env":                  {env: "OPENAI_BASE_URL=http://env", dotenv: "OPENAI_BASE_URL=http://dot\nOPENAI_API_KEY=d", want: "http://env  "},
		".env replacing the default":        {dotenv: "OPENAI_BASE_URL=http://dot\nOPENAI_API_KEY=d", file: `{"apiKey": "mine"}`, want: "http://dot d ", risky: true},
		"also that of a key command":        {dotenv: "OPENAI_BASE_URL=http://dot\nOPENAI_API_KEY=d", file: `{"profile": "p", "profiles": {"p": {"apiKeyCommand": "vault"}}}`, want: "http://dot d ", risky: true},
		"a wrong type":                      {file: "{\n\"maxTokens\": \"many\"}", want: `line 2: "maxTokens"`},
		"a later format":                    {file: `{"version": 2}`, want: "format 2"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := resolve(workIn(t, test.env, map[string]string{".env": test.dotenv, "config.json": test.file}), test.flags, test.profile)
			if err != nil {
				if !fault.IsUsage(err) || !strings.Contains(err.Error(), test.want) || strings.TrimSpace(test.want) == "" {
					t.Fatalf("got %v, want %q", err, test.want)
				}
			} else if got := r.Model.BaseURL + " " + r.Model.APIKey + " " + r.Model.Name; got != test.want || (r.Risk != "") != test.risky {
				t.Errorf("got %q with risk %q, want %q", got, r.Risk, test.want)
			}
		})
	}
}

func TestFormat1Opens(t *testing.T) {
	file, err := Load("testdata/config.json")
	if err != nil || len(file.Rules) != 1 || file.Profiles["local"].ContextWindow != 8192 || file.PinnedTools[0] != "read_*" {
		t.Fatalf("%+v, %v", file, err)
	}
	if servers := (ServerReader{}).Own(file); len(servers) != 2 || servers[0].Grants.Write[0] == "" || servers[1].Spec.OAuth.ClientID != "abc" {
		t.Errorf("%+v", servers)
	}
	all, err := store.Load[trusted]("testdata/trust.json", trustVersion)
	if err != nil || all["/project/.env"] != store.Digest("OPENAI_MODEL=m\n") {
		t.Errorf("%v, %v", all, err)
	}
}
