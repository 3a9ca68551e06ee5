package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// A rig is the gateway, and a folder for its helpers and its state.
type rig struct{ binary, dir string }

func benchGateway(ctx context.Context, binary string, o options) error {
	catalog, err := readCatalog(o.catalog)
	if err != nil {
		return err
	}
	binary, err = filepath.Abs(binary)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bench-gateway")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r := rig{binary, dir}
	if err := r.buildHelpers(ctx); err != nil {
		return err
	}
	echo, err := r.stub("echo", echoTools)
	if err != nil {
		return err
	}
	if err := r.overhead(ctx, echo, o.rounds); err != nil {
		return err
	}
	if err := r.listSize(ctx, catalog); err != nil {
		return err
	}
	if o.calls == 0 {
		return nil
	}
	if err := r.crowd(ctx, r.gateway(echo), o.callers, o.calls, nil); err != nil {
		return err
	}
	return r.crowdInChurn(ctx, echo, o.callers, o.calls/2)
}

// buildHelpers builds them as make builds agentchat, so that the starts can be compared.
func (r rig) buildHelpers(ctx context.Context) error {
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags", "-s -w", "-o", r.dir,
		"agentchat/scripts/bench/stub", "agentchat/scripts/bench-serve/proxy")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the stub and the proxy: %w\n%s", err, output)
	}
	return nil
}

// stub returns the command of a server that has these tools.
func (r rig) stub(name string, tools any) ([]string, error) {
	file := filepath.Join(r.dir, "servers", name+".json")
	err := store.Write(file, rawjson.Encode(object{"name": name, "tools": tools}))
	return []string{filepath.Join(r.dir, "stub"), file}, err
}

// gateway returns the command of a gateway in front of these stubs. No flag relaxes the guard.
func (r rig) gateway(stubs ...[]string) []string {
	words := []string{r.binary, "gateway"}
	for _, stub := range stubs {
		words = append(words, "--mcp", fmt.Sprintf(`"%s" "%s"`, stub[0], stub[1]))
	}
	return words
}

func (r rig) proxy(stub []string) []string {
	return append([]string{filepath.Join(r.dir, "proxy")}, stub...)
}

func (r rig) home() string { return filepath.Join(r.dir, "home") }

// command keeps the user's own servers, rules and audit log out of the run.
func (r rig) command(ctx context.Context, words []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "AGENTCHAT_HOME="+r.home(), "AGENTCHAT_SERVE_TOKEN=")
	return cmd
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
