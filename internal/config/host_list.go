package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// A HostList is another host's list of servers.
type HostList struct {
	Host     string // "" if it is not known
	Path     string
	InFolder bool  // it came with the working folder, so someone else may have written it
	Err      error // why it, or a file that may restrict it, cannot be read

	project    string // the folder that it is for; "" if it is for all
	file, list gjson.Result
	pointer    string
	isTOML     bool
	settings   []gjson.Result // all that may restrict its servers
}

// FindHostLists returns the lists that other hosts keep for the user and for the folder dir.
func FindHostLists(dir string) (lists []HostList) {
	for _, host := range otherHosts() {
		var users []HostList
		for _, path := range existing(dir, host.user) {
			users = append(users, host.read(path, ""))
		}
		for _, list := range users { // Claude Code also keeps each project's servers there, and those win
			list.project = dir
			list.list = list.file.Get("projects." + gjson.Escape(filepath.ToSlash(dir)) + ".mcpServers")
			if !list.list.Exists() {
				list.list = list.file.Get("projects." + gjson.Escape(dir) + ".mcpServers")
			}
			if list.list.Exists() {
				list.pointer = "/mcpServers"
				lists = append(lists, list)
			}
		}
		lists = append(lists, users...)
		for _, path := range existing(dir, host.project) {
			if !slices.ContainsFunc(users, func(list HostList) bool { return store.SameFile(list.Path, path) }) {
				list := host.read(path, dir)
				list.InFolder = true
				lists = append(lists, list)
			}
		}
	}
	isEmpty := func(list HostList) bool { return list.Err == nil && len(list.members()) == 0 }
	return slices.DeleteFunc(lists, isEmpty)
}

// ReadHostList returns the lists in the file that the user named, while in the folder dir.
func ReadHostList(dir, path string) ([]HostList, error) {
	path, err := filepath.Abs(store.ExpandHome(path))
	if err != nil {
		return nil, err
	}
	lists := slices.DeleteFunc(FindHostLists(dir), func(list HostList) bool { return !store.SameFile(list.Path, path) })
	if len(lists) == 0 {
		host, project := ownerOf(path)
		lists = append(lists, host.read(path, cmp.Or(project, dir)))
	}
	lists[0].InFolder = false
	if lists[0].Err == nil && len(lists[0].members()) == 0 {
		return nil, fault.Usage(fmt.Errorf("%s lists no servers", path), "name the host's own config file")
	}
	return lists, lists[0].Err
}

// ownerOf returns the host and the project that a file's place shows it to be for, if any.
func ownerOf(path string) (_ otherHost, project string) {
	for _, host := range otherHosts() {
		for _, place := range host.project {
			if project, found := strings.CutSuffix(path, filepath.FromSlash("/"+place)); found {
				return host, project
			}
		}
	}
	return otherHost{}, ""
}

func (h otherHost) read(path, project string) HostList {
	l := HostList{Host: h.name, Path: path, project: project}
	l.file, l.isTOML, l.Err = readSettings(path)
	l.list, l.pointer = serverList(l.file)
	if h.name != "" && l.pointer == "" && filepath.Base(path) != DotMCP { // settings that only look like servers
		l.list = gjson.Result{}
	}
	beside, err := settingsBeside(path)
	l.Err = cmp.Or(l.Err, err)
	l.settings = slices.Concat(beside, []gjson.Result{withoutList(l.file, l.list)})
	for _, other := range existing(project, slices.Concat(h.user, h.settings)) {
		if other == path || len(l.members()) == 0 && !l.file.Get("projects").Exists() {
			continue
		}
		file, _, err := readSettings(other)
		l.Err = cmp.Or(l.Err, err)
		l.settings = append(l.settings, file)
	}
	return l
}

func readSettings(path string) (file gjson.Result, inTOML bool, _ error) {
	text, err := store.ReadText(path)
	if err != nil {
		return file, false, fault.Usage(err, cmp.Or(fault.Hint(err), "check the path"))
	}
	toJSON := standardise
	if isTOML(path, text) {
		toJSON = fromTOML
	}
	plain, err := toJSON(path, text)
	return gjson.ParseBytes(plain), isTOML(path, text), err
}

// members leaves out the settings that Gemini CLI keeps under the key where others have servers.
func (l HostList) members() rawjson.Object {
	return slices.DeleteFunc(rawjson.Members(l.list), func(m rawjson.Member) bool { return !rawjson.IsObject(m.Raw) })
}

// A Copy is an entry of a HostList, written so that it means the same in the user's config file.
type Copy struct {
	Server  Server // as it is written, with no variable filled in
	Entry   rawjson.Object
	Missing error // what it refers to, but is not there now
	Err     error // why it cannot be copied
}

// Copies returns the list's entries.
func (l HostList) Copies() (copies []Copy) {
	for _, m := range l.members() {
		copies = append(copies, l.copyOf(m.Key, gjson.Parse(m.Raw)))
	}
	return copies
}

// anyProject stands for the working folder of a later run. It is absolute, and in no real path.
func anyProject() string {
	path, _ := filepath.Abs("any-project") // the working folder is known to exist
	return path + "-7f3a9c"
}

func (l HostList) copyOf(name string, entry gjson.Result) Copy {
	earlier := entry.Get(originKey) // it may be a copy itself
	inputs := slices.Concat(earlier.Get("inputs").Array(), l.file.Get("inputs").Array(),
		l.file.Get("mcp.inputs").Array())
	x := &expander{
		workspace: cmp.Or(l.project, anyProject()), dir: filepath.Dir(l.Path), inputs: inputs,
		answers: map[string]string{},
	}
	c := Copy{Entry: rawjson.Members(gjson.Parse(rawjson.MapText(entry.Raw, l.anchor)))}
	c.Server.Spec.Name = name
	written := slices.Clone(c.Entry)
	written.Delete("envFile")
	c.Err = c.Server.fill(gjson.Parse(written.String()), x)

	// Other hosts' rules see the entry with its variables filled in.
	judged := Server{}
	judged.Spec.Name = name
	expanded, err := x.expandEntry(entry)
	c.Missing = err
	if err != nil || judged.fill(expanded, x) != nil {
		judged = c.Server
	}
	judged.Spec.Disabled = entry.Get("disabled").Bool() || entry.Get("enabled").Type == gjson.False
	hasOwnSandbox := judged.Grants != nil
	origin := origin{From: l.Path, Inputs: usedInputs(inputs, entry)}
	for _, file := range slices.Concat(l.settings, earlier.Get("settings").Array()) {
		c.Err = errors.Join(c.Err, judged.importRestrictions(entry, file, x))
		origin.keep(name, file, x)
	}
	c.Server.Spec.Disabled = judged.Spec.Disabled
	c.Server.Restrictions = judged.Restrictions
	c.Server.Grants = judged.Grants

	if judged.Spec.Disabled {
		c.Entry.Set("disabled", "true")
	}
	if judged.Grants != nil && !hasOwnSandbox {
		grants := rawjson.MapText(string(rawjson.Encode(judged.Grants)), func(path string) string {
			return strings.ReplaceAll(path, anyProject(), "${workspaceFolder}")
		})
		c.Entry.Delete("sandboxEnabled")
		c.Entry.Set("sandbox", grants)
	}
	l.anchorPaths(&c)
	c.Entry.Set(originKey, string(rawjson.Encode(origin)))
	return c
}

// anchor fills in the references that depend on where the list is, and keeps all others.
func (l HostList) anchor(text string) string {
	dir := filepath.Dir(l.Path)
	return references().ReplaceAllStringFunc(text, func(reference string) string {
		lead, inside, _ := strings.Cut(strings.TrimSuffix(reference, "}"), "{")
		if path, isFile := strings.CutPrefix(inside, "file:"); isFile && isRelative(path) && path[0] != '-' {
			return lead + "{file:" + filepath.Join(dir, path) + "}"
		}
		name, _, _ := strings.Cut(inside, ":-")
		switch name {
		case "workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR":
			return cmp.Or(l.project, reference)
		case "workspaceFolderBasename":
			if l.project != "" {
				return filepath.Base(l.project)
			}
		case "CLAUDE_PLUGIN_ROOT", "extensionPath":
			root, _ := (&expander{dir: dir}).variable(name)
			return root
		}
		return reference
	})
}

func isRelative(path string) bool {
	return path != "" && !filepath.IsAbs(path) && !strings.ContainsAny(path[:1], "~${")
}

// anchorPaths has a project's server start in that project. The user's own start wherever their host does, as before.
func (l HostList) anchorPaths(c *Copy) {
	if l.project == "" || c.Server.Spec.URL != "" {
		return
	}
	inProject := func(path string) string {
		if isRelative(path) {
			return filepath.Join(l.project, path)
		}
		return path
	}
	c.Entry.Set("cwd", string(rawjson.Encode(inProject(cmp.Or(c.Entry.Get("cwd").Str, ".")))))
	if path := c.Entry.Get("envFile").Str; path != "" {
		c.Entry.Set("envFile", string(rawjson.Encode(inProject(path))))
	}
	var grants Grants
	if json.Unmarshal([]byte(c.Entry.Get("sandbox").Raw), &grants) == nil && len(grants.Read)+len(grants.Write) > 0 {
		for _, dirs := range [][]string{grants.Read, grants.Write} {
			for i := range dirs {
				dirs[i] = inProject(dirs[i])
			}
		}
		c.Entry.Set("sandbox", string(rawjson.Encode(grants)))
	}
}
