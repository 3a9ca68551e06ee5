package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

const allowedList = 4000 // bytes

// A catalog holds each server's tools, by its name.
type catalog map[string][]json.RawMessage

// readCatalog reads a folder in which each JSON file is one server's list of tools.
func readCatalog(dir string) (catalog, error) {
	if dir == "" {
		return nil, nil
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(files) == 0 {
		return nil, fmt.Errorf("no .json catalogue in %s", dir)
	}
	servers := catalog{}
	for _, file := range files {
		text, err := store.ReadText(file)
		if err != nil {
			return nil, err
		}
		var tools []json.RawMessage
		if err := json.Unmarshal(text, &tools); err != nil {
			return nil, fmt.Errorf("%s is not a list of tools: %w", file, err)
		}
		servers[strings.TrimSuffix(filepath.Base(file), ".json")] = tools
	}
	return servers, nil
}

// listSize prints how much a host is sent for tools/list, beside what the servers would send it.
func (r rig) listSize(ctx context.Context, servers catalog) error {
	if servers == nil {
		fmt.Println("\nThe size of tools/list is left out, since it needs -catalog.")
		return nil
	}
	var stubs [][]string
	var count, whole int
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		stub, err := r.stub(name, servers[name])
		if err != nil {
			return err
		}
		stubs = append(stubs, stub)
		count += len(servers[name])
		whole += len(rawjson.Encode(servers[name]))
	}
	answer, err := r.listTools(ctx, stubs)
	if err != nil {
		return err
	}
	listed := gjson.GetBytes(answer, "result.tools.#").Int()
	if listed == 0 {
		return fmt.Errorf("the gateway listed no tools: %.300s", answer)
	}
	fmt.Printf("\ntools/list: %d servers have %d tools in %d bytes, and the gateway lists %d in %d. "+
		"Target, at most %d: %s.\n",
		len(servers), count, whole, listed, len(answer), allowedList, verdict(len(answer) <= allowedList))
	return nil
}

func (r rig) listTools(ctx context.Context, stubs [][]string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, stdioLimit)
	defer cancel()
	s, err := launch(r.command(ctx, r.gateway(stubs...)))
	if err != nil {
		return nil, err
	}
	answer := s.ask("tools/list", object{})
	return answer, s.close()
}
