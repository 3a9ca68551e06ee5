package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// The test binary is also the launcher, and a server that tries each VERB=TARGET and prints how it went.
func TestMain(m *testing.M) {
	if err := Launch(os.Args[1:]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	if len(os.Args) < 2 || os.Args[1] != "try" {
		os.Exit(m.Run())
	}
	for _, step := range os.Args[2:] {
		verb, target, _ := strings.Cut(step, "=")
		fmt.Println(try(verb, os.ExpandEnv(target)))
	}
	unix.Exit(0) // os.Exit would wait for the race detector
}

func try(verb, target string) (err error) {
	switch verb {
	case "read":
		_, err = os.ReadFile(target)
	case "list":
		_, err = os.ReadDir(target)
	case "write":
		err = os.WriteFile(target, []byte("x"), 0o600)
	case "truncate":
		err = os.Truncate(target, 0)
	case "move":
		err = os.Rename(target, filepath.Join(os.TempDir(), "moved"))
	case "child":
		if out, _ := exec.Command("/bin/cat", target).CombinedOutput(); string(out) != "content" {
			err = fmt.Errorf("%q", out)
		}
	case "signal":
		err = unix.Kill(os.Getppid(), 0)
	case "serve":
		var listener net.Listener
		listener, err = net.Listen("tcp", target)
		fmt.Println("serving")
		for err == nil {
			_, err = listener.Accept()
		}
	case "listen":
		_, err = net.Listen("tcp", target)
	default:
		_, err = net.Dial(verb, target)
	}
	return err
}

func needLandlock(t *testing.T) int {
	abi, err := kernelABI()
	if err != nil {
		t.Skip(err)
	}
	return abi
}

func confined(t *testing.T, policy Policy, cmd *exec.Cmd) string {
	t.Helper()
	cleanup, err := policy.Confine(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer cleanup()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

// expect checks that each step works, or is denied, as its value says.
func expect(t *testing.T, policy Policy, steps map[string]bool) {
	t.Helper()
	self, _ := os.Executable()
	cmd := exec.Command(self, "try")
	for step := range steps {
		cmd.Args = append(cmd.Args, step)
	}
	order := cmd.Args[2:]
	lines := strings.Split(confined(t, policy, cmd), "\n")
	for i, step := range order {
		outcome := strings.ToLower(lines[i])
		denied := strings.Contains(outcome, "permission denied") || strings.Contains(outcome, "not permitted")
		if steps[step] && outcome != "<nil>" || !steps[step] && !denied {
			t.Errorf("%s: got %s", step, outcome)
		}
	}
}

// home makes a home folder with these files.
func home(t *testing.T, files ...string) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	for _, file := range files {
		put(t, filepath.Join(dir, file), "content")
	}
	return dir
}

func put(t *testing.T, path, content string) {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o700) != nil {
		t.Fatal("cannot write", path)
	}
}

func link(t *testing.T, target, path string) {
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

func TestFiles(t *testing.T) {
	needLandlock(t)
	dir := home(t, "secret", "notes/a", "out/old", "single")
	link(t, dir+"/secret", dir+"/notes/link")
	expect(t, Policy{Read: []string{dir + "/notes", dir + "/single"}, Write: []string{dir + "/out"}}, map[string]bool{
		"read=$HOME/notes/a": true, "child=$HOME/notes/a": true, "read=$HOME/single": true, "list=/usr": true,
		"write=$HOME/out/new": true, "move=$HOME/out/old": true, "write=$TMPDIR/a": true, "write=/dev/null": true,
		"read=$HOME/secret": false, "child=$HOME/secret": false, "read=$HOME/notes/link": false, "list=$HOME": false, "list=$TMPDIR/..": false,
		"write=$HOME/new": false, "write=$HOME/notes/a": false, "truncate=$HOME/secret": false, "move=$HOME/secret": false,
	})
}

func TestSharedMemory(t *testing.T) {
	needLandlock(t)
	home(t)
	dir, err := os.MkdirTemp("/dev/shm", "agentchat-test")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	expect(t, Policy{}, map[string]bool{"write=" + dir + "/lock": true, "list=/dev": false})
}

func TestOurOwnFilesStayClosedInsideAGrant(t *testing.T) {
	needLandlock(t)
	dir := home(t, "notes/a", ".config/other/a", ".config/agentchat/config.json", ".config/agentchat/tickets/a")
	own := dir + "/.config/agentchat"
	link(t, own, dir+"/link")
	expect(t, Policy{Read: []string{"/"}, Write: []string{dir, own + "/tickets"}, Closed: []string{own, dir + "/.local/agentchat"}}, map[string]bool{
		"write=$HOME/notes/b": true, "read=$HOME/.config/other/a": true, "list=$HOME": true, "write=$HOME/link/tickets/b": true,
		"read=$HOME/link/config.json": false, "write=$HOME/link/config.json": false, "move=$HOME/.config": false, "write=$HOME/.local": false,
	})
}

func TestOurProcessIsOutOfReach(t *testing.T) {
	abi := needLandlock(t)
	us := fmt.Sprint("read=/proc/", os.Getpid())
	expect(t, Policy{}, map[string]bool{us + "/environ": false, us + "/cmdline": false, "read=/proc/self/status": true, "signal=": abi < abiScopes})
	expect(t, Policy{Read: []string{"/proc"}}, map[string]bool{us + "/environ": false, us + "/mem": false, us + "/cmdline": true})
}

func TestSockets(t *testing.T) {
	abi, dir := needLandlock(t), home(t, "out/a")
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr().String()
	}
	port, named, abstract, granted := listen("tcp", "127.0.0.1:0"), listen("unix", dir+"/s"), listen("unix", "@"+dir), listen("unix", dir+"/out/s")
	for _, open := range []bool{false, true} {
		expect(t, Policy{Net: open, Write: []string{dir + "/out"}}, map[string]bool{
			"tcp=" + port: open, "udp=" + port: open, "listen=127.0.0.1:0": open,
			"unix=" + named: false, "unix=" + abstract: false, "unix=" + granted: abi >= abiUnix,
		})
	}
	if slices.Contains(families(true, abiUnix-1), unix.AF_UNIX) {
		t.Error("a kernel that cannot confine Unix sockets may make them")
	}
}

func TestAProgramInTheHomeFolderRunsWithWhatWasInstalledWithIt(t *testing.T) {
	needLandlock(t)
	dir := home(t, ".local/lib/library", ".local/share/keys", "app/node_modules/other/index.js", "app/.env")
	put(t, dir+"/.local/bin/runner", "#!/bin/sh\nexec /bin/sh \"$@\"\n")
	put(t, dir+"/app/node_modules/server/cli", "#!/usr/bin/env runner\n. \"$1\"\n")
	link(t, "node_modules/server/cli", dir+"/app/server")
	put(t, dir+"/app/main.sh", `for f in .local/lib/library .local/share/keys app/node_modules/other/index.js app/.env; do cat ~/$f >/dev/null 2>&1 && echo $f; done; echo $TMPDIR`)
	cmd := exec.Command("./server", "./main.sh")
	cmd.Dir, cmd.Env = dir+"/app", []string{"HOME=" + dir, "PATH=" + dir + "/.local/bin:" + os.Getenv("PATH")}
	lines := strings.Split(confined(t, Policy{}, cmd), "\n")
	if !slices.Equal(lines[:len(lines)-1], []string{".local/lib/library", "app/node_modules/other/index.js"}) {
		t.Fatalf("it read %v", lines)
	}
	if _, err := os.Stat(lines[2]); !os.IsNotExist(err) {
		t.Errorf("its temp folder %s is left: %v", lines[2], err)
	}
}
