package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	peerPackage = "@modelcontextprotocol/server-filesystem"
	peerVersion = "2026.8.31"
	marker      = "heron" // in every file's text, and in the name of one file in a thousand
)

func benchServe(ctx context.Context, binary string, o options) error {
	script, err := installPeer(ctx)
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "bench-serve")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	matches, err := makeTree(root, o.files)
	if err != nil {
		return err
	}
	glob := "**/*." + marker
	ours := contender{[]string{binary, "serve-mcp", "--root", root}, "read_file", object{"pattern": glob}}
	peer := contender{[]string{"node", script, root}, "read_text_file", object{"pattern": glob, "path": root}}
	if err := compare(ctx, ours, peer, root, matches, o.rounds); err != nil {
		return err
	}
	if o.length == 0 {
		return nil
	}
	return load(ctx, binary, root, o.clients, o.length)
}

func installPeer(ctx context.Context) (script string, err error) {
	dir := filepath.Join(".cache", "bench-serve", peerVersion)
	script = filepath.Join(dir, "node_modules", peerPackage, "dist", "index.js")
	if _, err := os.Stat(script); err == nil {
		return script, nil
	}
	install := exec.CommandContext(ctx, "npm", "install", "--prefix", dir,
		"--ignore-scripts", "--no-audit", "--no-fund", peerPackage+"@"+peerVersion)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot install %s: %w\n%s", peerPackage, err, output)
	}
	return script, nil
}

// makeTree makes count files, fifty to a folder, and two files to read. It returns how many match the search.
func makeTree(root string, count int) (matches int, err error) {
	for i := range count {
		dir := filepath.Join(root, fmt.Sprint("pkg", i/2000), fmt.Sprint("dir", i/50))
		extension := "ts"
		if i%1000 == 0 {
			extension = marker
			matches++
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return 0, err
		}
		name := fmt.Sprint("file", i, ".", extension)
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			return 0, err
		}
	}
	return matches, errors.Join(
		os.WriteFile(filepath.Join(root, "small.ts"), source(smallLines), 0o600),
		os.WriteFile(filepath.Join(root, "large.ts"), source(largeLines), 0o600))
}

// Files of about 4 KB and 1 MB.
const (
	smallLines = 80
	largeLines = 20_000
)

func source(lines int) []byte {
	return []byte(strings.Repeat("\tif (count < limit) { names.push(\""+marker+"\"); } // ok\n", lines))
}
