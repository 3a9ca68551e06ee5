// Package serverspec says how to reach an MCP server. The config writes a Spec, and the bridge reads it.
package serverspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
)

// A Spec says how to reach a server: by Command or by URL.
type Spec struct {
	Name     string // its key in a config file, or "" to use the name it gives itself
	Disabled bool
	Problem  error // why it cannot start, if that is known already
	Required bool  // it was named on the command line, so a script cannot go on without it
	OnDemand bool  // if it has been seen before, it starts only at its first use

	Protocol string // the only revision of MCP to speak with it, if set

	Expanded []string // the secrets that files, inputs and variables have put into its entry

	// Timeouts that replace the general ones, unless they are 0.
	StartTimeout time.Duration
	ToolTimeout  time.Duration

	Command []string
	Env     map[string]string
	Dir     string
	Sandbox Sandbox // nil for none
	KnownAs string  // its ID, if that does not follow from its command and folder

	Workspace bool     // it is our own server of the working folder
	Environ   []string // its whole environment, in place of the usual few variables and Env

	URL     string
	SSE     bool // use the older transport without trying the newer
	Headers map[string]string
	OAuth   OAuthClient
}

// An OAuthClient is what an entry says about its login. Without a ClientID, agentchat registers itself.
type OAuthClient struct {
	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret"`
	Scopes       Scopes `json:"scopes"`
	CallbackPort int    `json:"callbackPort"`
	Issuer       string `json:"issuer"`   // the authorization server's name, if that is not its address
	Resource     string `json:"resource"` // what tokens are asked for, if that is not the server's URL
}

// Scopes are written as a list, or as one string with spaces between.
type Scopes []string

// UnmarshalJSON takes either form.
func (s *Scopes) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) != nil {
		return json.Unmarshal(data, (*[]string)(s))
	}
	*s = strings.Fields(joined)
	return nil
}

// A Sandbox confines a server's process.
type Sandbox interface {
	// Confine changes cmd before it starts. cleanup is called once the process has gone.
	Confine(cmd *exec.Cmd) (cleanup func(), err error)
	// Explain returns a hint if output looks like a denial, else "".
	Explain(output string) string
}

// Parse reads the value of --mcp: a URL, or a command line that no shell sees.
// An error never quotes the line, in which a secret may be anywhere.
func Parse(line string) (Spec, error) {
	words, err := textutil.SplitWords(line)
	if err != nil {
		return Spec{}, fault.Usage(fmt.Errorf("the server (--mcp) cannot be read: %w", err),
			"close the quote, or put it inside the other kind of quote")
	}
	spec, err := FromWords(words)
	if err != nil {
		return spec, fault.Usage(fmt.Errorf("the server (--mcp) cannot be read: %w", err),
			`give a command or a URL, such as --mcp "agentchat serve-mcp"`)
	}
	return spec, nil
}

// FromWords makes a Spec from a URL, or from a command whose leading KEY=value words set its environment.
func FromWords(words []string) (spec Spec, err error) {
	if len(words) == 1 && (strings.HasPrefix(words[0], "http://") || strings.HasPrefix(words[0], "https://")) {
		if parsed, err := url.Parse(words[0]); err != nil || parsed.Host == "" {
			return spec, errors.New("the URL is not valid")
		}
		return Spec{URL: words[0]}, nil
	}
	spec.Env = map[string]string{}
	for ; len(words) > 0; words = words[1:] {
		key, value, found := strings.Cut(words[0], "=")
		if !found || !isVariableName(key) {
			break
		}
		spec.Env[key] = value
	}
	spec.Command = words
	if len(words) == 0 || words[0] == "" {
		return spec, errors.New("there is no command")
	}
	if strings.Contains(words[0], "://") {
		return spec, errors.New("a URL starts with http:// or https://, and has no other words beside it")
	}
	name, _, isSetting := strings.Cut(words[0], "=")
	if isSetting && !strings.ContainsAny(name, `/\`) {
		return spec, errors.New("a variable is set as NAME=value, with only letters, digits and _ in its name")
	}
	return spec, nil
}

// WithoutCmd returns command without a leading `cmd /c`, and whether it had one.
func WithoutCmd(command []string) ([]string, bool) {
	if len(command) < 3 {
		return command, false
	}
	program := strings.TrimSuffix(strings.ToLower(command[0]), ".exe")
	if program != "cmd" || !strings.EqualFold(command[1], "/c") {
		return command, false
	}
	words, err := textutil.SplitWords(command[2])
	if len(command) == 3 && err == nil && len(words) > 1 && !exists(command[2]) {
		return words, true // cmd /c "npx -y server"
	}
	return command[2:], true
}

// ID says which server this is, whatever it calls itself: its URL, or its command and,
// if the command depends on where it runs, that folder.
func (s Spec) ID() string {
	if s.URL != "" {
		return s.URL
	}
	if s.KnownAs != "" {
		return s.KnownAs
	}
	command, _ := WithoutCmd(s.Command)
	id := string(rawjson.Encode(command))
	dir, _ := filepath.Abs(s.Dir)
	for i, word := range command {
		fromPath := i == 0 && filepath.Base(word) == word
		if word != "" && !fromPath && !filepath.IsAbs(word) && exists(filepath.Join(dir, word)) {
			return id + " in " + dir
		}
	}
	return id
}

// Label describes the server to the user, without the parts that usually hold secrets.
func (s Spec) Label() string {
	if parsed, err := url.Parse(s.URL); s.URL != "" && err == nil {
		return parsed.Scheme + "://" + parsed.Host + s.Hide(parsed.Path)
	}
	words := slices.Clone(s.Command)
	for i, word := range s.Command {
		words[i] = withoutSecret(word)
		name, value, isSetting := strings.Cut(words[i], "=")
		isVariable := isSetting && isVariableName(name) && name == strings.ToUpper(name) // as after env or docker's -e
		if isVariable || looksLikeToken(value) {
			words[i] = name + "=…"
		}
		if strings.Contains(word, "://") {
			words[i] = s.Hide(words[i])
		}
		if i > 0 && announcesSecret(s.Command[i-1]) && !strings.HasPrefix(word, "-") {
			words[i] = "…"
		}
	}
	return strings.Join(words, " ")
}

// announcesSecret reports whether word is like --token or Bearer.
func announcesSecret(word string) bool {
	isFlag := strings.HasPrefix(word, "-") && !strings.Contains(word, "=")
	return isFlag && redact.MayNameSecret(word) || word == "Bearer" || word == "="
}

// withoutSecret cuts the secret from a word such as TOKEN=…, "Authorization: …" or a URL.
func withoutSecret(word string) string {
	at := strings.IndexAny(word, "=:")
	if at > 0 && redact.MayNameSecret(word[:at]) {
		return word[:at+1] + "…"
	}
	if at > 0 && word[at] == '=' {
		name, value, _ := strings.Cut(word, "=")
		return name + "=" + withoutSecret(value)
	}
	if parsed, err := url.Parse(word); err == nil && parsed.Host != "" {
		return parsed.Scheme + "://" + parsed.Host + parsed.Path
	}
	return word
}

// Secrets returns the values that must stay out of a log.
func (s Spec) Secrets() []string {
	values := []string{s.OAuth.ClientSecret}
	for name, value := range s.Env {
		if redact.MayNameSecret(name) {
			values = append(values, value)
		}
	}
	for _, value := range s.Headers {
		values = append(values, value[strings.LastIndexByte(value, ' ')+1:])
	}
	if parsed, err := url.Parse(s.URL); err == nil {
		password, _ := parsed.User.Password()
		values = append(values, password)
		for name, given := range parsed.Query() {
			if redact.MayNameSecret(name) {
				values = append(values, given...)
			}
		}
	}
	return values
}

func isVariableName(name string) bool {
	isForeign := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return name != "" && !strings.ContainsFunc(name, isForeign)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
