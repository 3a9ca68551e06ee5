package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools/offer"
)

const jsonType = "application/json"

// Offer returns the workspace's resources and the code-review prompt.
func (w *Workspace) Offer() offer.Set {
	return offer.Set{
		Resources: []offer.Resource{{
			URI: "file://workspace/info", Name: "workspace-info", MIME: jsonType,
			Description: "The workspace's name, its path and what is at its top",
			Read:        w.overview, Stamp: func() string { return w.stamp(".") },
		}, {
			URI: "file://workspace/dependencies", Name: "workspace-dependencies", MIME: jsonType,
			Description: "What go.mod and package.json require",
			Read:        w.dependencies,
			Stamp:       func() string { return w.stamp("go.mod") + "," + w.stamp("package.json") },
		}},
		Templates: []offer.Template{{
			Prefix: "file://workspace/content/", Variable: "+filepath", Name: "workspace-file",
			Description: "A file, by its path from the root",
			Read:        w.content, Stamp: w.stamp, Complete: w.complete,
		}},
		Prompts: []offer.Prompt{{
			Name: "code-review", Description: "Review one file", Text: w.review,
			Arguments: []offer.Argument{
				{Name: "filepath", Description: "the file's path from the root", Required: true, Complete: w.complete},
				{Name: "focus", Description: "what to look at most, such as security", Complete: completeFocus},
			},
		}},
	}
}

func (w *Workspace) stamp(path string) string {
	name, err := w.locate(path)
	if err != nil {
		return ""
	}
	return offer.Stamp(w.root.Stat(w.follow(name)))
}

func (w *Workspace) overview() (offer.Content, error) {
	top, err := w.collect(context.Background(), ".", walk{depth: 1})
	return offer.Content{MIME: jsonType, Data: rawjson.Encode(struct {
		Name     string `json:"name"`
		Root     string `json:"root"`
		ReadOnly bool   `json:"readOnly"`
		listing         // its fields go at the top level of the JSON
	}{filepath.Base(w.given), w.given, w.options.ReadOnly, top})}, err
}

func (w *Workspace) content(path string) (offer.Content, error) {
	whole, err := w.read(path, 0, 0)
	if err != nil {
		return offer.Content{}, err
	}
	if text, _, err := whole.text(""); err == nil {
		return offer.Content{MIME: "text/plain", Data: []byte(text)}, nil
	}
	kind, _, _ := strings.Cut(http.DetectContentType(whole.data), ";")
	return offer.Content{MIME: kind, Data: whole.data, Binary: true}, nil
}

// complete works as a shell's Tab does, one folder at a time.
func (w *Workspace) complete(typed string) []string {
	dir, start := path.Split(filepath.ToSlash(typed))
	name, err := w.locate(dir)
	if err != nil {
		return nil
	}
	starts := func(entry string) bool { return strings.HasPrefix(strings.ToLower(entry), strings.ToLower(start)) }
	options := walk{depth: 1, all: start != "", keep: starts}
	matches, _ := w.collect(context.Background(), name, options) // a bad folder has none
	return matches.Paths
}

// A manifest is what one file requires. Each map goes from a package to its version.
type manifest struct {
	Name     string            `json:"name,omitempty"`
	Direct   map[string]string `json:"dependencies,omitempty"`
	Dev      map[string]string `json:"devDependencies,omitempty"`
	Peer     map[string]string `json:"peerDependencies,omitempty"`
	Optional map[string]string `json:"optionalDependencies,omitempty"`
	Indirect map[string]string `json:"indirectDependencies,omitempty"`
	Error    string            `json:"error,omitempty"`
}

// dependencies reports a broken manifest in its place, so that the other one still shows.
func (w *Workspace) dependencies() (offer.Content, error) {
	all := map[string]manifest{}
	parsers := map[string]func([]byte, *manifest) error{"go.mod": parseGoMod, "package.json": parsePackage}
	for name, parse := range parsers {
		var m manifest
		text, err := w.ReadText(name)
		if errors.Is(err, offer.ErrNotFound) {
			continue
		}
		if err == nil {
			err = parse([]byte(text), &m)
		}
		if err != nil {
			m.Error = fmt.Sprintf("cannot read %s: %v", name, err)
		}
		all[name] = m
	}
	return offer.Content{MIME: jsonType, Data: rawjson.Encode(all)}, nil
}

func parsePackage(text []byte, m *manifest) error { return json.Unmarshal(text, m) }

func parseGoMod(text []byte, m *manifest) error {
	file, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil {
		return err
	}
	m.Name = modfile.ModulePath(text)
	m.Direct = map[string]string{}
	m.Indirect = map[string]string{}
	for _, required := range file.Require {
		group := m.Direct
		if required.Indirect {
			group = m.Indirect
		}
		group[required.Mod.Path] = required.Mod.Version
	}
	return nil
}
