package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
)

// The files of a folder that need the user's trust.
const (
	DotEnv = ".env"
	DotMCP = ".mcp.json"
)

const trustVersion = 1

// The entry that stands for all of a folder's instructions and skills, and what it has in place of a digest.
const (
	instructionsEntry = "AGENTS.md"
	anyContent        = "any"
)

// trusted holds the digest of each trusted file, by its path.
type trusted map[string]string

// A Folder is the working folder. Each of its files is read once, so what is trusted is what is used.
type Folder struct {
	Dir       string
	trustFile string
	files     map[string][]byte
	env       map[string]string
}

// OpenFolder reads the working folder's files.
func OpenFolder(paths Paths) (*Folder, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("the working folder cannot be used: %w", err), "change to another")
	}
	f := &Folder{Dir: dir, trustFile: paths.Trust(), files: map[string][]byte{}}
	for _, name := range []string{DotEnv, DotMCP} {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() { // .env is often a Python environment
			continue
		}
		f.files[name], err = store.ReadUnchecked(name)
		if err != nil {
			return nil, fault.Usage(err, "make the file readable, or run agentchat in another folder")
		}
	}
	f.env, err = parseDotEnv(DotEnv, f.files[DotEnv], setsOurVariable)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// CheckServers reports why DotMCP cannot be read as a server list. It expands and starts nothing.
func (f *Folder) CheckServers() error {
	_, _, err := parseList(DotMCP, f.files[DotMCP])
	return err
}

// Text returns the content of DotEnv or DotMCP, or nil if the folder has none.
func (f *Folder) Text(name string) []byte { return f.files[name] }

// Getenv returns a variable of the environment, else of .env, and where it came from. An empty one is unset.
func (f *Folder) Getenv(name string) (value, source string) {
	if value := os.Getenv(name); value != "" {
		return value, fromEnvironment
	}
	if value := f.env[name]; value != "" {
		return value, DotEnv
	}
	return "", ""
}

// Trusted reports whether the user has trusted the file as it is now.
func (f *Folder) Trusted(name string) (bool, error) {
	all, err := store.Load[trusted](f.trustFile, trustVersion)
	return all[filepath.Join(f.Dir, name)] == store.Digest(string(f.files[name])), err
}

// Trust trusts the file as it is now.
func (f *Folder) Trust(name string) error {
	if f.files[name] == nil {
		return errors.New("this folder has no " + name)
	}
	return f.record(name, store.Digest(string(f.files[name])))
}

// InstructionsTrusted reports whether the user has trusted the instructions and skills in any of dirs.
func (f *Folder) InstructionsTrusted(dirs []string) (bool, error) {
	all, err := store.Load[trusted](f.trustFile, trustVersion)
	isTrusted := func(dir string) bool { return all[filepath.Join(dir, instructionsEntry)] == anyContent }
	return slices.ContainsFunc(dirs, isTrusted), err
}

// TrustInstructions trusts the folder's instructions and skills, whatever they come to say, and nothing else.
func (f *Folder) TrustInstructions() error { return f.record(instructionsEntry, anyContent) }

func (f *Folder) record(name, digest string) error {
	return store.Update(f.trustFile, trustVersion, func(all *trusted) {
		if *all == nil {
			*all = trusted{}
		}
		(*all)[filepath.Join(f.Dir, name)] = digest
	})
}
