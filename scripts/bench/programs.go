package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// contextWindow is what each program is told of the model, in tokens: no chat here needs a summary.
const contextWindow = 1_000_000

// A program is a client to measure.
type program struct {
	name, path string
	noMCP      bool
	billOnly   bool
	// prepare writes any settings under the job's home, and returns the arguments and extra variables.
	prepare func(job) (args, env []string, err error)
	// chat holds a chat of several turns, for the bill. It is nil for a program that has no bill.
	chat func(context.Context, chat) error
}

// A job is one turn: a prompt, an endpoint and the servers' commands by name.
type job struct {
	home, url, prompt string
	servers           map[string][]string
	onDemand          bool
}

// command returns a program that runs in the job's home, and has none of our variables but PATH.
func (j job) command(ctx context.Context, path string, args, env []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = j.home
	cmd.WaitDelay = time.Second
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + j.home, "DO_NOT_TRACK=1",
		"OPENAI_BASE_URL=" + j.url, "OPENAI_MODEL=scripted", "OPENAI_API_KEY=sk-bench-0123456789abcdef"}, env...)
	return cmd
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
	prepare := func(j job) (args, env []string, err error) {
		args = []string{"-p", j.prompt, "--max-steps", "100000"}
		if j.onDemand {
			args = append(args, "--on-demand")
		}
		args = append(args, serverFlags(j)...)
		return args, []string{"AGENTCHAT_HOME=" + filepath.Join(j.home, "agentchat")}, nil
	}
	return program{name: "agentchat", path: path, prepare: prepare, chat: chatByStdin()}
}

// sendingEveryTool returns agentchat with no budget for tools.
func sendingEveryTool(ours program) program {
	ours.name += " `--tool-budget 0`"
	ours.chat = chatByStdin("--tool-budget", "0")
	return ours
}

func serverFlags(j job) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(j.servers)) {
		flags = append(flags, "--mcp", `"`+strings.Join(j.servers[name], `" "`)+`"`)
	}
	return flags
}

var knownPeers = []program{
	{name: "aichat", noMCP: true, prepare: prepareAichat},
	{name: "crush", prepare: prepareCrush, chat: chatByTerminal},
	{name: "opencode", billOnly: true, prepare: prepareOpencode, chat: chatByHTTP},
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
	model := object{"id": "scripted", "name": "scripted", "context_window": contextWindow, "default_max_tokens": 1000}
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
	// Without this mark, its terminal starts by offering to describe the project.
	if err := store.Write(filepath.Join(j.home, ".crush", "init"), nil); err != nil {
		return nil, nil, err
	}
	args = []string{"run", "--quiet", j.prompt}
	env = []string{"CRUSH_DISABLE_METRICS=1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE=1"}
	return args, env, store.Write(filepath.Join(j.home, "crush.json"), rawjson.Encode(config))
}

func prepareOpencode(j job) (args, env []string, err error) {
	servers := object{}
	for name, words := range j.servers {
		servers[name] = object{"type": "local", "command": words}
	}
	provider := object{
		"npm":     "@ai-sdk/openai-compatible",
		"options": object{"baseURL": j.url, "apiKey": "none"},
		"models":  object{"scripted": object{"limit": object{"context": contextWindow, "output": 1000}}},
	}
	config := object{
		"mcp": servers, "provider": object{"local": provider}, "enabled_providers": []string{"local"},
		"model": "local/scripted", "small_model": "local/scripted", "autoupdate": false, "share": "disabled",
	}
	for _, fetch := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"} {
		env = append(env, "OPENCODE_DISABLE_"+fetch+"=1")
	}
	env = append(env, "npm_config_offline=true")
	return []string{"run", j.prompt}, env, store.Write(filepath.Join(j.home, "opencode.json"), rawjson.Encode(config))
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
