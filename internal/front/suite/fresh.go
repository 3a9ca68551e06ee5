package suite

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/config"
)

// startIn starts the servers for one run, in its temporary folder.
func (t *Tester) startIn(dir string) (*agent.Host, error) {
	move := relocation{home: t.env.Folder.Dir, dir: dir}
	folder := *t.env.Folder
	folder.Dir = dir
	env := *t.env
	env.Folder = &folder

	options := t.options
	options.Guard.NoPin = true // a definition may name the folder, which is another each time
	options.Servers.Roots = nil
	for _, root := range t.options.Servers.Roots {
		if !move.isInRun(root) {
			return nil, notFresh("--root", root)
		}
		options.Servers.Roots = append(options.Servers.Roots, filepath.Join(dir, root))
	}
	var servers []config.Server
	for _, server := range t.servers {
		moved, err := move.server(server, options.Servers.Sandbox)
		if err != nil {
			return nil, err
		}
		servers = append(servers, moved)
	}
	host, err := agent.NewHost(&env, options)
	if err != nil {
		return nil, err
	}
	host.Servers.Start(servers)
	return host, nil
}

// A relocation moves servers from the user's working folder to that of a run.
type relocation struct{ home, dir string }

// server fails if the server would work on anything of the user's. It leaves alone one that is remote.
func (r relocation) server(server config.Server, sandboxed bool) (config.Server, error) {
	spec := &server.Spec
	if spec.URL != "" || spec.Disabled {
		return server, nil
	}
	who := "the server " + cmp.Or(spec.Name, "of --mcp")
	below := cmp.Or(spec.Dir, ".")
	if relative, err := filepath.Rel(r.home, below); err == nil {
		below = relative
	}
	if !r.isInRun(below) {
		return server, notFresh("the cwd of "+who, spec.Dir)
	}
	from := relocation{home: filepath.Join(r.home, below), dir: filepath.Join(r.dir, below)}
	spec.KnownAs = spec.ID() // or the cache would get an entry for each folder
	spec.Dir = from.dir
	spec.Command = slices.Clone(spec.Command)
	for i, word := range spec.Command {
		if i == 0 {
			spec.Command[i] = from.program(word)
			continue
		}
		prefix := ""
		if flag, value, hasValue := strings.Cut(word, "="); hasValue && strings.HasPrefix(flag, "-") {
			prefix = flag + "="
			word = value
		}
		moved, isFresh := from.argument(word)
		if !isFresh {
			return server, notFresh(who, word)
		}
		spec.Command[i] = prefix + moved
	}
	if sandboxed || server.Grants != nil {
		var grants config.Grants
		if server.Grants != nil {
			grants = *server.Grants
		}
		grants.Write = slices.Concat(grants.Write, []string{r.dir})
		server.Grants = &grants
	}
	return server, nil
}

func notFresh(who, path string) error {
	return fault.WithHint(fmt.Errorf("the case's folder would not be fresh: %s names %s, outside it", who, path),
		"name . or a path that the case lists under files; --no-mcp-config leaves out your own servers")
}

// program returns the first word of a command as the run's folder needs it.
func (r relocation) program(word string) string {
	if filepath.Base(word) == word || filepath.IsAbs(word) || r.isInRun(word) {
		return word
	}
	return filepath.Join(r.home, word)
}

// argument returns a later word as the run's folder needs it. Only code is taken from the user's folder:
// a server may write to any other file or folder that it is given.
func (r relocation) argument(word string) (_ string, isFresh bool) {
	const separator = string(filepath.Separator)
	if word == "" || r.isInRun(word) {
		return word, true
	}
	path := word
	if !filepath.IsAbs(word) {
		path = filepath.Join(r.home, word)
	}
	info, err := os.Stat(path)
	// Not filepath.IsLocal, which on Windows refuses any word with a colon, such as a URL.
	isAtHome := strings.HasPrefix(filepath.Clean(path)+separator, strings.TrimSuffix(r.home, separator)+separator)
	switch {
	case err == nil && isCode(info):
		return path, true
	case filepath.IsAbs(word): // a file elsewhere, such as a certificate, was never meant to be the run's
		return word, !isAtHome && (err != nil || !info.IsDir())
	case err != nil: // it will be made in the run's folder, if it is a path at all
		return word, isAtHome
	}
	isBareWord := isAtHome && filepath.Base(word) == word // such as "build", which is more often a command
	return word, info.IsDir() && isBareWord
}

var codeExtensions = strings.Fields(".py .pyz .js .mjs .cjs .ts .mts .tsx .rb .php .pl .lua .r .exs .go .java .jar " +
	".kts .cs .csproj .dll .exe .wasm .sh .bash .ps1 .bat .cmd")

func isCode(info fs.FileInfo) bool {
	extension := strings.ToLower(filepath.Ext(info.Name()))
	isExecutable := extension == "" && info.Mode()&0o111 != 0
	return info.Mode().IsRegular() && (isExecutable || slices.Contains(codeExtensions, extension))
}

func (r relocation) isInRun(path string) bool {
	if !filepath.IsLocal(path) {
		return false
	}
	_, err := os.Stat(filepath.Join(r.dir, path))
	return err == nil
}
