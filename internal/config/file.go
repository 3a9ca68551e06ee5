package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
	"agentchat/internal/store"
)

const (
	fileVersion = 1
	maxBrackets = 100_000
)

// File is the user's config file.
type File struct {
	Version int `json:"version"`
	Model
	Profile     string            `json:"profile"`
	Profiles    map[string]Model  `json:"profiles"`
	Rules       []json.RawMessage `json:"rules"`
	PinnedTools []string          `json:"pinnedTools"`

	Path string `json:"-"`
	JSON []byte `json:"-"` // the whole file, for its servers
}

// Load reads the config file at path. A missing one is empty.
func Load(path string) (*File, error) {
	file := &File{Path: path}
	text, err := store.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	} else if err != nil {
		return nil, fault.Usage(err, "make the config file readable, or remove it")
	}
	file.JSON, err = standardise(path, text)
	if err != nil {
		return nil, err
	}
	if err := store.CheckVersion(path, int(gjson.GetBytes(file.JSON, "version").Int()), fileVersion); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(file.JSON, file); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			line := 1 + bytes.Count(file.JSON[:wrong.Offset], []byte("\n"))
			err = fmt.Errorf("line %d: %q cannot be a JSON %s", line, strings.TrimPrefix(wrong.Field, "Model."), wrong.Value)
		}
		return nil, fault.Usage(fmt.Errorf("%s: %w", path, err), "correct the value")
	}
	return file, nil
}

// fileKeys returns the keys that the config file may have, besides its list of servers.
func fileKeys() (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[File]()) {
		keys = append(keys, field.Tag.Get("json"))
	}
	return append(keys, "inputs", "$schema")
}

// Unknown returns the keys that mean nothing, which are probably misspelt.
func (f *File) Unknown() (unknown []string) {
	whole := gjson.ParseBytes(f.JSON)
	list, pointer := serverList(whole)
	if !whole.Exists() || list.Exists() && pointer == "" {
		return nil
	}
	known := append(fileKeys(), strings.Split(pointer, "/")...)
	for _, object := range append(whole.Get("profiles.@values").Array(), whole) {
		for _, m := range rawjson.Members(object) {
			if !slices.ContainsFunc(known, func(key string) bool { return strings.EqualFold(key, m.Key) }) {
				unknown = append(unknown, m.Key)
			}
		}
	}
	return unknown
}

// parse reads JSON with comments and trailing commas.
func parse(path string, text []byte) (hujson.Value, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}")
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n') // a comment may end the file
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets { // the parser has no limit on depth
		return hujson.Value{}, fault.Usage(fmt.Errorf("%s is over the limit of %d lists and objects", path, maxBrackets), "check that it is the right file")
	}
	value, err := hujson.Parse(text)
	if err != nil {
		return value, fault.Usage(fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "hujson: ")),
			`correct the JSON; comments and trailing commas are fine, and a backslash is written \\`)
	}
	if value.Value.Kind() != '{' {
		return value, fault.Usage(fmt.Errorf("%s: line 1: it is not a JSON object", path), `it should look like {"mcpServers": {…}}`)
	}
	return value, nil
}

// standardise returns plain JSON in which everything is still on its line.
func standardise(path string, text []byte) ([]byte, error) {
	value, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	value.Standardize()
	return value.Pack(), nil
}

// A step is one operation of a JSON Patch.
type step struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// edit patches the file at path, keeping its comments. plan is given the file as it is.
// The lock is always that of the user's own config file, so that none is left in a project's folder.
func edit(own, path string, plan func(gjson.Result) ([]step, error)) error {
	return store.Locked(own, func() error {
		text, err := store.ReadText(path)
		if errors.Is(err, fs.ErrNotExist) {
			text = fmt.Appendf(nil, "{\n\"version\": %d\n}", fileVersion)
		} else if err != nil {
			return err
		}
		value, err := parse(path, text)
		if err != nil {
			return err
		}
		plain := value.Clone()
		plain.Standardize()
		steps, err := plan(gjson.ParseBytes(plain.Pack()))
		if err != nil {
			return err
		}
		if err := value.Patch(rawjson.Encode(steps)); err != nil {
			return err
		}
		if top := value.Value.(*hujson.Object); len(top.Members) > 0 { // or a new key would follow the last on its line
			if name := &top.Members[len(top.Members)-1].Name; !bytes.Contains(name.BeforeExtra, []byte("\n")) {
				name.BeforeExtra = append(name.BeforeExtra, '\n')
			}
		}
		value.Format()
		return store.Write(path, value.Pack())
	})
}

// AddRule appends a guard rule to the config file.
func AddRule(path string, rule any) error {
	return edit(path, path, func(file gjson.Result) ([]step, error) {
		if !file.Get("rules").IsArray() {
			return []step{{"add", "/rules", []any{rule}}}, nil
		}
		return []step{{"add", "/rules/-", rule}}, nil
	})
}

// RemoveRule removes the first guard rule that is picks.
func RemoveRule(path string, is func(json.RawMessage) bool) error {
	return edit(path, path, func(file gjson.Result) ([]step, error) {
		for i, rule := range file.Get("rules").Array() {
			if is(json.RawMessage(rule.Raw)) {
				return []step{{Op: "remove", Path: fmt.Sprintf("/rules/%d", i)}}, nil
			}
		}
		return []step{}, nil
	})
}

// AddServer writes a server's entry into the file at path.
func (f *File) AddServer(path, name string, entry any) error {
	return edit(f.Path, path, func(file gjson.Result) ([]step, error) {
		list, pointer := serverList(file)
		switch {
		case !list.Exists():
			return []step{{"add", "/mcpServers", map[string]any{name: entry}}}, nil
		case rawjson.Members(list).Get(name).Exists():
			return nil, fault.Usage(fmt.Errorf("%s already has a server called %s", path, name), "remove it first: agentchat mcp remove "+name)
		}
		return []step{{"add", pointer + "/" + pointerEscape(name), entry}}, nil
	})
}

// RemoveServer takes a server's entry out of the file at path.
func (f *File) RemoveServer(path, name string) error {
	return edit(f.Path, path, func(file gjson.Result) ([]step, error) {
		list, pointer := serverList(file)
		if !rawjson.Members(list).Get(name).Exists() {
			return nil, fault.Usage(fmt.Errorf("%s has no server called %s", path, name), "`agentchat mcp list` shows the names")
		}
		return []step{{Op: "remove", Path: pointer + "/" + pointerEscape(name)}}, nil
	})
}

func pointerEscape(key string) string { return strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
