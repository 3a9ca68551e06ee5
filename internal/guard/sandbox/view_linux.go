package sandbox

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/guard/sensitive"
)

const (
	toolchainsInHome = `.pyenv .nvm .rustup .cargo/bin .cargo/registry .cargo/git .cargo/config.toml .cargo/config
		go/bin go/pkg/mod sdk .config/go/env .gitconfig .gitignore .gitignore_global .config/git
		.local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools
		.local/share/mise .config/mise .local/share/pnpm .local/share/fnm .local/share/virtualenvs .virtualenvs
		.cache/pypoetry/virtualenvs .cache/node/corepack .cache/ms-playwright .yarn/berry/cache .npm-global .volta
		.bun/bin .deno/bin .asdf .tool-versions .rbenv .rvm .gem/ruby .sdkman/candidates .m2/repository .nuget/packages
		.conda/envs miniconda3 anaconda3 miniforge3 .nix-profile`
	toolchainVariables = `GOROOT GOMODCACHE RUSTUP_HOME PYENV_ROOT NVM_DIR VIRTUAL_ENV CONDA_PREFIX JAVA_HOME
		GIT_CONFIG_GLOBAL`
	// Tools look for these in the folders above theirs.
	foundAbove    = "node_modules .venv go.mod go.work .python-version .nvmrc .tool-versions rust-toolchain.toml"
	otherSystem   = "/sys/kernel/mm /run/current-system /home/linuxbrew/.linuxbrew"
	systemSecrets = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/ssh /proc/keys"

	maxLinks = 40 // as in the kernel
	// maxSearched is how many entries of a parent repository are searched for secrets. A larger one is not shown.
	maxSearched = 100_000
)

// A view is what a command sees outside its folder. No path has a link in it.
type view struct {
	Readable []string
	Links    map[string]string // those on the way to what is readable
	Homes    []string          // empty but for what is readable, even inside a system folder
	Secrets  []string
}

// A viewer works a view out.
type viewer struct {
	view
	dir   string
	paths sensitive.Paths
}

func viewOf(dir string, paths sensitive.Paths, program string, env []string) view {
	v := &viewer{view: view{Links: map[string]string{}}, dir: dir, paths: paths}
	variables := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	homes := []string{variables["HOME"]}
	if account, err := user.Current(); err == nil { // toolchains stay there when HOME is changed
		homes = append(homes, account.HomeDir)
	}
	homes = slices.DeleteFunc(slices.Compact(homes), func(home string) bool { return !filepath.IsAbs(home) })
	for _, home := range homes {
		v.addHome(home)
	}
	for _, path := range strings.Fields(systemPaths + " " + otherSystem) {
		if !isWithin("/proc", path) {
			v.show(path)
		}
	}
	v.addToolchains(homes, variables)
	v.show(program)
	v.addProject()
	for _, place := range slices.Concat(paths.Places(), sensitive.InHomes(homes...), strings.Fields(systemSecrets)) {
		// A history is often a link to /dev/null, which must stay as it is.
		if info, err := os.Stat(place); err == nil && info.Mode()&fs.ModeDevice == 0 {
			v.Secrets = append(v.Secrets, resolved(place))
		}
	}
	return v.view
}

func (v *viewer) addHome(home string) {
	target, found := v.follow(home)
	if found && target != "/" && !slices.Contains(privateFolders, target) {
		v.Homes = append(v.Homes, target)
	}
}

func (v *viewer) addToolchains(homes []string, variables map[string]string) {
	var places []string
	below := func(parent, names string) {
		for _, name := range strings.Fields(names) {
			places = append(places, filepath.Join(parent, name))
		}
	}
	for _, home := range homes {
		below(home, toolchainsInHome)
	}
	for _, name := range strings.Fields(toolchainVariables) {
		places = append(places, variables[name])
	}
	below(variables["CARGO_HOME"], "bin registry git config.toml")
	below(variables["XDG_CONFIG_HOME"], "git/config git/ignore git/attributes go/env")
	for _, path := range filepath.SplitList(variables["GOPATH"]) {
		below(path, "pkg/mod")
	}
	for _, bin := range filepath.SplitList(variables["PATH"]) {
		places = append(places, bin)
		if filepath.Base(bin) == "bin" {
			below(filepath.Dir(bin), "lib lib64 libexec include pyvenv.cfg")
		}
		if _, err := os.Stat(bin + "/../pkg/tool"); err == nil { // Go needs its sources too
			places = append(places, filepath.Dir(bin))
		}
	}
	for _, place := range places {
		if target, isNew := v.show(place); isNew {
			v.hideSecretsAtTop(target)
		}
	}
}

// hideSecretsAtTop goes no deeper, where a toolchain keeps certificates and the keys of its own tests.
func (v *viewer) hideSecretsAtTop(dir string) {
	entries, _ := os.ReadDir(dir) // it may be a file
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); v.paths.IsSecret(path) {
			v.Secrets = append(v.Secrets, path)
		}
	}
}

// addProject shows the project that the folder is a part of. Without its other files, git would call them deleted.
func (v *viewer) addProject() {
	top := v.dir
	for ; top != "/"; top = filepath.Dir(top) {
		if _, err := os.Lstat(top + "/.git"); err == nil {
			break
		}
	}
	for above := v.dir; above != "/"; above = filepath.Dir(above) {
		for _, name := range strings.Fields(foundAbove) {
			v.show(filepath.Join(above, name))
		}
	}
	if top == "/" {
		return
	}
	v.show(top + "/.git")
	v.show(repositoryOf(top))
	if top != v.dir && !v.isTooWide(top) && v.hideSecretsBelow(top) {
		v.show(top)
	}
}

// repositoryOf returns the .git that a worktree or a submodule belongs to, or "". A command may have written the
// file that names it, so it counts only if the repository agrees.
func repositoryOf(top string) string {
	pathIn := func(file, prefix string) string {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 8<<10 {
			return ""
		}
		text, _ := os.ReadFile(file) // an empty path matches nothing below
		return resolved(absolute(filepath.Dir(file), strings.TrimSpace(strings.TrimPrefix(string(text), prefix))))
	}
	own := pathIn(top+"/.git", "gitdir:")
	if own == "" {
		return ""
	}
	if filepath.Base(filepath.Dir(own)) == "worktrees" && pathIn(own+"/gitdir", "") == top+"/.git" {
		return filepath.Dir(filepath.Dir(own))
	}
	if parent, _, found := strings.Cut(own, "/.git/modules/"); found && isWithin(parent, top) {
		return own
	}
	return ""
}

// hideSecretsBelow reports whether it could search all of top.
func (v *viewer) hideSecretsBelow(top string) bool {
	searched := 0
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		searched++
		if searched > maxSearched {
			return fs.SkipAll
		}
		hide := err != nil || entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 || v.paths.IsSecret(path)
		if hide {
			v.Secrets = append(v.Secrets, path)
		}
		if entry == nil || !entry.IsDir() {
			return nil
		}
		if hide || path == v.dir || slices.Contains([]string{".git", "node_modules", "site-packages"}, entry.Name()) {
			return fs.SkipDir
		}
		return nil
	})
	return searched <= maxSearched
}

// show makes path readable, and returns where it really is.
func (v *viewer) show(path string) (target string, isNew bool) {
	target, found := v.follow(path)
	if !found || v.isTooWide(target) || v.paths.IsSecret(target) {
		return "", false
	}
	covers := func(shown string) bool {
		inHome := func(home string) bool { return isWithin(shown, home) && isWithin(home, target) }
		return isWithin(shown, target) && !slices.ContainsFunc(v.Homes, inHome)
	}
	if slices.ContainsFunc(v.Readable, covers) {
		return target, false
	}
	v.Readable = append(v.Readable, target)
	return target, true
}

// isTooWide reports whether path holds a home or a temp folder, unless it is one of the system's own.
func (v *viewer) isTooWide(path string) bool {
	holds := func(other string) bool { return isWithin(path, other) }
	if slices.Contains(strings.Fields(systemPaths), path) {
		return false
	}
	return slices.ContainsFunc(v.Homes, holds) || slices.ContainsFunc(privateFolders, holds)
}

// follow resolves path, and notes the links on its way. It does not go through the folder, where commands make links.
func (v *viewer) follow(path string) (target string, found bool) {
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
		return "", false
	}
	target = "/"
	rest := strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		if isWithin(v.dir, next) || isWithin("/proc", next) || links > maxLinks {
			return "", false
		}
		link, err := os.Readlink(next)
		if err != nil {
			target = next
			continue
		}
		links++
		v.Links[next] = link
		rest = append(strings.Split(link, "/"), rest...)
		if filepath.IsAbs(link) {
			target = "/"
		}
	}
	return target, true
}

// isWithin is Contains for paths that are clean and have no links.
func isWithin(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
