package mcpbridge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
)

// A Spec says how to reach a server: by Command or by URL.
type Spec struct {
	Name     string // its key in a config file, or "" to use the name it gives itself
	Disabled bool
	Problem  error // why it cannot start, if that is known already
	Required bool  // it was named on the command line, so a script cannot go on without it

	Command []string
	Env     map[string]string
	Dir     string
	Sandbox Sandbox // nil for none

	URL     string
	SSE     bool // use the older transport without trying the newer
	Headers map[string]string
	OAuth   OAuthClient
}

// An OAuthClient is a registration made beforehand. Without one, agentchat registers itself.
type OAuthClient struct {
	ClientID     string   `json:"clientId"`
	ClientSecret string   `json:"clientSecret"`
	Scopes       []string `json:"scopes"`
	CallbackPort int      `json:"callbackPort"`
}

// A Sandbox confines a server's process.
type Sandbox interface {
	// Confine changes cmd before it starts. cleanup is called once the process has gone.
	Confine(cmd *exec.Cmd) (cleanup func(), err error)
	// Explain returns a hint if output looks like a denial, else "".
	Explain(output string) string
}

// Parse reads the value of --mcp: a URL, or a command line that no shell sees.
func Parse(line string) (Spec, error) {
	words, err := SplitWords(line)
	if err != nil {
		return Spec{}, fault.Usage(fmt.Errorf("--mcp %q: %w", line, err), "close the quote, or put it inside the other kind of quote")
	}
	spec, err := FromWords(words)
	if err != nil {
		return spec, fault.Usage(fmt.Errorf("--mcp %q: %w", line, err), `give a command or a URL, such as --mcp "agentchat serve-mcp"`)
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
		if !found || key == "" || strings.ContainsFunc(key, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			break
		}
		spec.Env[key] = value
	}
	spec.Command = words
	if len(words) == 0 || words[0] == "" {
		return spec, errors.New("there is no command")
	}
	return spec, nil
}

// SplitWords splits line at spaces outside quotes. A backslash is an ordinary character, as Windows paths need.
func SplitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	started := false
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
			started = true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			started = true
		case started:
			words = append(words, word.String())
			started = false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("unbalanced quote %c", quote)
	}
	return words, nil
}

// withoutCmd returns command without a leading `cmd /c`, and whether it had one.
func withoutCmd(command []string) ([]string, bool) {
	if len(command) < 3 || !strings.EqualFold(command[1], "/c") || !strings.EqualFold(strings.TrimSuffix(strings.ToLower(command[0]), ".exe"), "cmd") {
		return command, false
	}
	if words, err := SplitWords(command[2]); len(command) == 3 && err == nil && len(words) > 1 && !exists(command[2]) {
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
	command, _ := withoutCmd(s.Command)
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
		return parsed.Scheme + "://" + parsed.Host + parsed.Path
	}
	return strings.Join(s.Command, " ")
}

// Secrets returns the values that must stay out of a log.
func (s Spec) Secrets() []string {
	values := []string{s.OAuth.ClientSecret}
	for name, value := range s.Env {
		if namesSecret(name) {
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
			if namesSecret(name) {
				values = append(values, given...)
			}
		}
	}
	return values
}

func namesSecret(name string) bool {
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL"}, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
}

// inherited are the variables that a program needs to run at all. None of them is a credential of ours.
var inherited = strings.Fields(`PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE TMPDIR TMP TEMP AGENTCHAT_HOME
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86)
	USERPROFILE USERNAME HOMEDRIVE HOMEPATH PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS OS`)

func (s Spec) environment() []string {
	env := []string{} // not nil, which would mean all of ours
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" || strings.HasSuffix(name, "_proxy") {
			name = strings.ToUpper(name)
		}
		if slices.Contains(inherited, name) || strings.HasPrefix(name, "XDG_") || strings.HasPrefix(name, "LC_") {
			env = append(env, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}

// program returns the file that runs name. A PATH that the user gave the server is searched before ours.
func (s Spec) program(name string) string {
	for _, dir := range filepath.SplitList(cmp.Or(s.Env["PATH"], s.Env["Path"])) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && filepath.Base(name) == name {
			return path
		}
	}
	return name
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
