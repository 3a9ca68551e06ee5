package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

const fileVersion = 1

// File is the user's config file.
type File struct {
	Version int `json:"version"`
	Model
	Budget
	Profile     string            `json:"profile"`
	Profiles    map[string]Model  `json:"profiles"`
	Rules       []json.RawMessage `json:"rules"`
	PinnedTools []string          `json:"pinnedTools"`
	Workspace   bool              `json:"workspace"`
	Auto        bool              `json:"auto"`
	OnDemand    bool              `json:"onDemand"`
	DemoTools   *bool             `json:"demoTools"` // nil is true

	Path string `json:"-"`
	JSON []byte `json:"-"` // the whole file, for its servers
}

// Load reads the config file at path. A missing one is empty.
func Load(path string) (*File, error) {
	file := &File{Path: path}
	text, err := store.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if err != nil {
		return nil, fault.Usage(err, cmp.Or(fault.Hint(err), "make the config file readable, or remove it"))
	}
	file.JSON, err = standardise(path, text)
	if err != nil {
		return nil, err
	}
	version := int(gjson.GetBytes(file.JSON, "version").Int())
	if err := store.CheckVersion(path, version, fileVersion); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(file.JSON, file); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			line := 1 + bytes.Count(file.JSON[:wrong.Offset], []byte("\n"))
			key := strings.TrimPrefix(wrong.Field, "Model.")
			err = fmt.Errorf("line %d: %q cannot be a JSON %s", line, key, wrong.Value)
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
	onlyServers := list.Exists() && pointer == ""
	if !whole.Exists() || onlyServers {
		return nil
	}
	known := append(fileKeys(), strings.Split(pointer, "/")...)
	for _, object := range append(whole.Get("profiles.@values").Array(), whole) {
		for _, m := range rawjson.Members(object) {
			if m.Key == "servers" && object.Raw != whole.Raw {
				continue // a profile's
			}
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
	if err := checkSize(path, text); err != nil {
		return hujson.Value{}, err
	}
	value, err := hujson.Parse(text)
	if err != nil {
		return value, fault.Usage(fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "hujson: ")),
			`correct the JSON; comments and trailing commas are fine, and a backslash is written \\`)
	}
	if value.Value.Kind() != '{' {
		err := fmt.Errorf("%s: line 1: it is not a JSON object", path)
		return value, fault.Usage(err, `it should look like {"mcpServers": {…}}`)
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
