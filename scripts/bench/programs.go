package main

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// A program is a client to measure.
type program struct {
	name, path string
	noMCP      bool
	// prepare writes any settings under the job's home, and returns the arguments and extra variables.
	prepare func(job) (args, env []string, err error)
}

// A job is one turn: a prompt, an endpoint and the servers' commands by name.
type job struct {
	home, url, prompt string
	servers           map[string][]string
	onDemand          bool
}

type object = map[string]any

func floor(path string) program {
	return program{name: "floor", path: path, prepare: func(j job) (args, env []string, err error) {
		args = []string{j.prompt}
		for _, words := range j.servers {
			args = append(args, string(rawjson.Encode(words)))
		}
		return args, nil, nil
	}}
}

// agentchat runs as it comes: guards, pins, the audit log and saving are on.
func agentchat(path string) program {
	return program{name: "agentchat", path: path, prepare: func(j job) (args, env []string, err error) {
		args = []string{"-p", j.prompt, "--max-steps", "100000"}
		if j.onDemand {
			args = append(args, "--on-demand")
		}
		for _, name := range slices.Sorted(maps.Keys(j.servers)) {
			args = append(args, "--mcp", `"`+strings.Join(j.servers[name], `" "`)+`"`)
		}
		return args, []string{"AGENTCHAT_HOME=" + filepath.Join(j.home, "agentchat")}, nil
	}}
}

var knownPeers = []program{
	{name: "aichat", noMCP: true, prepare: prepareAichat},
	{name: "crush", prepare: prepareCrush},
}

func prepareAichat(j job) (args, env []string, err error) {
	config := object{
		"model":   "local:scripted",
		"clients": []object{{"type": "openai-compatible", "name": "local", "api_base": j.url}},
	}
	err = store.Write(filepath.Join(j.home, "config.yaml"), rawjson.Encode(config))
	return []string{j.prompt}, []string{"AICHAT_CONFIG_DIR=" + j.home}, err
}

func prepareCrush(j job) (args, env []string, err error) {
	servers := object{}
	for name, words := range j.servers {
		servers[name] = object{"type": "stdio", "command": words[0], "args": words[1:]}
	}
	model := object{"id": "scripted", "name": "scripted", "context_window": 1_000_000, "default_max_tokens": 1000}
	provider := object{"type": "openai-compat", "base_url": j.url, "api_key": "none", "models": []object{model}}
	chosen := object{"provider": "local", "model": "scripted"}
	config := object{
		"mcp":       servers,
		"models":    object{"large": chosen, "small": chosen},
		"providers": object{"local": provider},
		"options": object{
			"disable_metrics": true, "disable_provider_auto_update": true, "disable_default_providers": true,
		},
	}
	args = []string{"run", "--quiet", j.prompt}
	env = []string{"CRUSH_DISABLE_METRICS=1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE=1"}
	return args, env, store.Write(filepath.Join(j.home, "crush.json"), rawjson.Encode(config))
}

func peerNames() (names []string) {
	for _, peer := range knownPeers {
		names = append(names, peer.name)
	}
	return names
}

// findPeers returns the peers at the given paths, and the others that are on PATH.
func findPeers(given []string) (peers []program, err error) {
	paths := map[string]string{}
	for _, path := range given {
		name := filepath.Base(path)
		if !slices.Contains(peerNames(), name) {
			return nil, fmt.Errorf("%s is not a known peer; its file must be called %s",
				path, strings.Join(peerNames(), " or "))
		}
		paths[name], err = locate(path)
		if err != nil {
			return nil, err
		}
	}
	for _, peer := range knownPeers {
		peer.path = paths[peer.name]
		if peer.path == "" {
			peer.path, _ = locate(peer.name)
		}
		if peer.path != "" {
			peers = append(peers, peer)
		}
	}
	return peers, nil
}

// locate returns a path to the program that holds in any folder.
func locate(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
