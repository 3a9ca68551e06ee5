package app

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/config"
)

// startIn starts the servers for one run, in its temporary folder.
func (t *Tester) startIn(dir string) (*Host, error) {
	move := relocation{home: t.env.Folder.Dir, dir: dir}
	folder := *t.env.Folder
	folder.Dir = dir
	env := *t.env
	env.Folder = &folder

	options := t.options
	options.Guard.NoPin = true // a definition may name the folder, which is another each time
	options.Servers.Roots = nil
	for _, root := range t.options.Servers.Roots {
		if move.isInRun(root) {
			root = filepath.Join(dir, root)
		}
		options.Servers.Roots = append(options.Servers.Roots, root)
	}
	host, err := NewHost(&env, options)
	if err != nil {
		return nil, err
	}
	var servers []config.Server
	for _, server := range t.servers {
		servers = append(servers, move.server(server, options.Servers.Sandbox))
	}
	host.Start(servers)
	return host, nil
}

// A relocation moves servers from the user's working folder to that of a run.
type relocation struct{ home, dir string }

// server leaves alone one that is remote, or that has a folder of its own.
func (r relocation) server(server config.Server, sandboxed bool) config.Server {
	spec := &server.Spec
	if spec.URL != "" || spec.Dir != "" && spec.Dir != r.home {
		return server
	}
	spec.KnownAs = spec.ID() // or the cache would get an entry for each folder
	spec.Dir = r.dir
	spec.Command = slices.Clone(spec.Command)
	for i, word := range spec.Command {
		flag, value, hasValue := strings.Cut(word, "=")
		switch {
		case i == 0 && filepath.Base(word) == word: // it is looked up in PATH
		case hasValue && strings.HasPrefix(flag, "-"):
			spec.Command[i] = flag + "=" + r.anchor(value)
		default:
			spec.Command[i] = r.anchor(word)
		}
	}
	if sandboxed || server.Grants != nil {
		var grants config.Grants
		if server.Grants != nil {
			grants = *server.Grants
		}
		grants.Write = slices.Concat(grants.Write, []string{r.dir})
		server.Grants = &grants
	}
	return server
}

// anchor makes word absolute if it names something of the user's that the run's folder lacks.
// A folder counts only if it is written with a slash, since a bare word such as "build" is more often a command.
func (r relocation) anchor(word string) string {
	if word == "" || filepath.IsAbs(word) || r.isInRun(word) {
		return word
	}
	path := filepath.Join(r.home, word)
	info, err := os.Stat(path)
	if err != nil || info.IsDir() && !strings.Contains(filepath.ToSlash(word), "/") {
		return word
	}
	return path
}

func (r relocation) isInRun(path string) bool {
	if !filepath.IsLocal(path) {
		return false
	}
	_, err := os.Stat(filepath.Join(r.dir, path))
	return err == nil
}
