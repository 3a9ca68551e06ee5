package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// A patchOp is one operation of a JSON Patch.
type patchOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// edit patches the file at path, keeping its comments. plan is given the file as it is.
// The lock is always that of the user's own config file, so that none is left in a project's folder.
func edit(configPath, path string, plan func(gjson.Result) ([]patchOp, error)) error {
	return store.Locked(configPath, func() error {
		text, err := store.ReadText(path)
		if errors.Is(err, fs.ErrNotExist) {
			text = fmt.Appendf(nil, "{\n\"version\": %d\n}", fileVersion)
		} else if err != nil {
			return err
		}
		if isTOML(path, text) {
			return fault.Usage(fmt.Errorf("%s is TOML, which agentchat only reads", path), "change it in an editor")
		}
		value, err := parse(path, text)
		if err != nil {
			return err
		}
		plain := value.Clone()
		plain.Standardize()
		patch, err := plan(gjson.ParseBytes(plain.Pack()))
		if err != nil {
			return err
		}
		if err := value.Patch(rawjson.Encode(patch)); err != nil {
			return err
		}
		startLineAtLastKey(value.Value.(*hujson.Object))
		value.Format()
		return store.Write(path, value.Pack())
	})
}

// startLineAtLastKey keeps a key that was just added from sharing a line with the one before it.
func startLineAtLastKey(object *hujson.Object) {
	if len(object.Members) == 0 {
		return
	}
	name := &object.Members[len(object.Members)-1].Name
	if !bytes.Contains(name.BeforeExtra, []byte("\n")) {
		name.BeforeExtra = append(name.BeforeExtra, '\n')
	}
}

// AddRule appends a guard rule to the config file.
func AddRule(path string, rule any) error {
	return edit(path, path, func(file gjson.Result) ([]patchOp, error) {
		if !file.Get("rules").IsArray() {
			return []patchOp{{"add", "/rules", []any{rule}}}, nil
		}
		return []patchOp{{"add", "/rules/-", rule}}, nil
	})
}

// RemoveRule removes the first guard rule that matches.
func RemoveRule(path string, matches func(json.RawMessage) bool) error {
	return edit(path, path, func(file gjson.Result) ([]patchOp, error) {
		for i, rule := range file.Get("rules").Array() {
			if matches(json.RawMessage(rule.Raw)) {
				return []patchOp{{Op: "remove", Path: fmt.Sprintf("/rules/%d", i)}}, nil
			}
		}
		return []patchOp{}, nil
	})
}

// AddServer writes a server's entry into the file at path.
func (f *File) AddServer(path, name string, entry any) error {
	return edit(f.Path, path, func(file gjson.Result) ([]patchOp, error) {
		list, pointer := serverList(file)
		switch {
		case !list.Exists():
			return []patchOp{{"add", "/mcpServers", map[string]any{name: entry}}}, nil
		case rawjson.Members(list).Get(name).Exists():
			err := fmt.Errorf("%s already has a server called %s", path, name)
			return nil, fault.Usage(err, "remove it first: agentchat mcp remove "+name)
		}
		return []patchOp{{"add", pointer + "/" + pointerEscape(name), entry}}, nil
	})
}

// RemoveServer takes a server's entry out of the file at path.
func (f *File) RemoveServer(path, name string) error {
	return edit(f.Path, path, func(file gjson.Result) ([]patchOp, error) {
		list, pointer := serverList(file)
		if !rawjson.Members(list).Get(name).Exists() {
			err := fmt.Errorf("%s has no server called %s", path, name)
			return nil, fault.Usage(err, "`agentchat mcp list` shows the names")
		}
		return []patchOp{{Op: "remove", Path: pointer + "/" + pointerEscape(name)}}, nil
	})
}

func pointerEscape(key string) string { return strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
