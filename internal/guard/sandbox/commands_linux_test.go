package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agentchat/internal/base/process"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

// A desk is a home with a project in it, and the project's commands.
type desk struct {
	testing.TB
	home, dir string
	limits    tools.Confinement
	commands  *Commands
}

func newDesk(t testing.TB, folder string) *desk {
	if err := CanConfine(); err != nil {
		t.Skip(err)
	}
	d := &desk{TB: t, home: resolved(t.TempDir())}
	d.dir = filepath.Join(d.home, folder)
	t.Setenv("HOME", d.home)
	d.write("plain", "plain")
	d.commands = NewCommands(d.dir, sensitive.New(d.home+"/.local/lib/own"))
	t.Cleanup(d.commands.Close)
	return d
}

func (d *desk) write(name, content string) string {
	path := filepath.Join(d.dir, name)
	d.must(os.MkdirAll(filepath.Dir(path), 0o755))
	d.must(os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) start(ctx context.Context, line string, output io.Writer) *process.Session {
	cmd := process.Shell(line)
	cmd.Env = os.Environ()
	session, err := d.commands.Start(ctx, cmd, d.limits, output)
	d.must(err)
	return session
}

func (d *desk) run(line string) (output string, code int) {
	var written bytes.Buffer
	code, _ = d.start(d.Context(), line, &written).Wait()
	return written.String(), code
}

func (d *desk) expect(works bool, lines ...string) {
	d.Helper()
	for _, line := range lines {
		if output, code := d.run(line); (code == 0) != works || code == 127 {
			d.Errorf("%s: exit code %d: %s", line, code, output)
		}
	}
}

func TestCommandChangesOnlyWhatCanBeTakenBack(t *testing.T) {
	d := newDesk(t, "project")
	d.write("a/b/.git/config", "git")
	d.write("../.pyenv/tool", "tool")
	d.write("../notes", "notes")
	d.must(os.Symlink("/dev/null", d.home+"/.bash_history"))
	d.must(os.Symlink("plain", d.dir+"/link"))
	d.limits.ReadOnly = []string{d.dir + "/a/b/.git", d.dir + "/link", d.write("big\xff", "big"), d.dir + "/gone/file"}
	d.expect(true, "echo x > new && chmod 600 new && ln new a/b/new && rm new plain", "cat a/b/.git/config ~/.pyenv/tool",
		"echo x > /dev/null", "echo x > /dev/stderr", "grep -c 'Cap.*0000000000000000' /proc/self/status | grep 5")
	d.expect(false, "echo x > a/b/.git/config", "touch a/b/.git/new", "mv a/b/.git c", "mv a/b a/c", "mv a c",
		"rm link", "ln -sfn other link", "rm big*", "chmod 600 big*", "ln big* alias", "echo x > ~/notes", "touch ~/new",
		"chmod 600 ~/.pyenv/tool", "touch ~/.pyenv/tool", "touch /dev/null", "touch -c /proc/1/exe", "touch /etc/new",
		"touch "+pinned+"/new", "mv ../project ../other")
	if _, err := exec.LookPath("unshare"); err == nil {
		d.expect(false, "unshare -Um --keep-caps --propagation unchanged umount a/b/.git")
	}
}

func TestCommandReadsNoSecret(t *testing.T) {
	for _, folder := range []string{"project", "."} {
		d := newDesk(t, folder)
		home, _ := filepath.Rel(d.dir, d.home)
		for _, name := range []string{".ssh/id", ".config/git/credentials", ".cargo/credentials.toml", ".local/lib/own/chat"} {
			d.write(filepath.Join(home, name), "heron")
		}
		d.limits.Hidden = []string{d.write(".env", "heron"), filepath.Dir(d.write("keys/one", "heron"))}
		output, _ := d.run("grep -r '' ~ " + scratchInside + "; cat /proc/[0-9]*/cmdline")
		if strings.Contains(output, "heron") || strings.Contains(output, "-test.") || !strings.Contains(output, "plain:plain") {
			t.Errorf("in %s: %s", folder, output)
		}
		d.expect(false, "echo x > .env", "mv keys other", "mv ~/.config ~/other", "cat /proc/1/environ")
	}
}

func TestCommandFollowsNoLinkOutOfTheFolder(t *testing.T) {
	d := newDesk(t, "project")
	d.write("../documents/letter", "private")
	t.Setenv("PATH", os.Getenv("PATH")+":"+d.dir+"/bin")
	d.expect(true, "ln -s ../documents bin && ln -s ../documents node_modules && echo gitdir: ../documents > .git")
	d.expect(false, "cat ~/documents/letter", "cat bin/letter")
}

func TestCommandSeesItsRepository(t *testing.T) {
	for _, folder := range []string{"main/part", "linked"} {
		d := newDesk(t, folder)
		const setup = `mkdir -p main && cd main && git init -q && touch other && git add . && echo heron > .env &&
			echo .env > .git/info/exclude && git -c user.name=a -c user.email=a@example.com commit -qm first &&
			rm -rf ../linked && git worktree add -q ../linked`
		cmd := exec.Command("/bin/sh", "-c", setup)
		cmd.Dir = d.home
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Skipf("git is needed: %s", output)
		}
		d.expect(true, "git log | grep first", "git diff --exit-code", `out=$(git status --short) && test -z "$out"`)
		d.expect(false, "grep heron ~/main/.env", "git tag new")
	}
}

func TestCommandsSharePrivateFolders(t *testing.T) {
	d := newDesk(t, "project")
	name := filepath.Base(filepath.Dir(d.home)) + ".private"
	files := fmt.Sprintf("$TMPDIR/%[1]s /dev/shm/%[1]s $XDG_CACHE_HOME/%[1]s", name)
	d.expect(true, "touch "+files, "cat "+files, "mkdir -p $GOCACHE/a/b && chmod 0 $GOCACHE/a")
	scratch := d.commands.holder.scratch
	d.commands.Close()
	for _, path := range []string{scratch, "/tmp/" + name, "/dev/shm/" + name, d.home + "/.cache"} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s exists", path)
		}
	}
}

func TestCommandsShareOneLoopback(t *testing.T) {
	d := newDesk(t, "project")
	program, err := os.ReadFile(self)
	d.must(err)
	d.must(os.WriteFile(d.dir+"/probe", program, 0o755))
	var targets []string
	for _, target := range []string{"tcp=127.0.0.1:0", "unix=@" + d.home, "unix=" + d.home + "/.pyenv/s"} {
		d.must(os.MkdirAll(d.home+"/.pyenv", 0o755))
		network, address, _ := strings.Cut(target, "=")
		listener, err := net.Listen(network, address)
		d.must(err)
		defer listener.Close()
		targets = append(targets, "./probe try "+network+"="+listener.Addr().String()+" | grep nil")
	}
	d.expect(false, targets...)

	ctx, stop := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	job := d.start(ctx, "./probe try serve=127.0.0.1:8080", writer)
	_, _ = reader.Read(make([]byte, 100))
	d.expect(true, "./probe try tcp=127.0.0.1:8080 | grep nil")
	stop()
	_, _ = job.Wait()
	d.expect(false, "./probe try tcp=127.0.0.1:8080 | grep nil")
}

func TestCommandDoesNotStartUnconfined(t *testing.T) {
	d := newDesk(t, "project")
	d.must(os.Symlink(".", d.dir+"/link"))
	for _, path := range []string{d.home + "/outside", "plain", d.dir + "/link/plain"} {
		_, err := d.commands.Start(t.Context(), process.Shell("echo > ran"), tools.Confinement{ReadOnly: []string{path}}, io.Discard)
		if _, missing := os.Stat(d.dir + "/ran"); err == nil || missing == nil {
			t.Errorf("it ran with %s", path)
		}
	}
}

func (d *desk) protectMany(count int) {
	for i := range count {
		d.limits.ReadOnly = append(d.limits.ReadOnly, d.write(fmt.Sprintf("%d/%d", i%100, i), ""))
	}
}

func TestCommandWithThousandsOfPaths(t *testing.T) {
	d := newDesk(t, "project")
	d.protectMany(3000)
	d.expect(true, "rm -rf * 2>/dev/null; test $(find . -type f | wc -l) = 3000")
}

func TestAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests have run as a user who is not root")
	}
	cmd := exec.Command(self, "-test.run=^TestCommand", "-test.v")
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || err == nil && !bytes.Contains(output, []byte("--- PASS")) {
		t.Skipf("%v: %s", err, output)
	}
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func BenchmarkCommand(b *testing.B) {
	for _, count := range []int{0, 5000} {
		b.Run(fmt.Sprint(count, " paths"), func(b *testing.B) {
			d := newDesk(b, "project")
			d.protectMany(count)
			for b.Loop() {
				d.expect(true, ":")
			}
		})
	}
}

func TestGitTakesAHiddenFileForUnchanged(t *testing.T) {
	d := newDesk(t, "project")
	secret := d.write("sub/.env", "KEY=1")
	add := exec.Command("sh", "-c", "git init -q && git add -A")
	add.Dir = d.dir
	if err := add.Run(); err != nil {
		t.Skip(err)
	}
	d.limits = tools.Confinement{ReadOnly: []string{d.dir + "/.git"}, Hidden: []string{secret}}
	d.expect(true, "git diff --exit-code", `echo 2 > plain; test "$(git diff --name-only)" = plain`)
	d.expect(false, "grep KEY sub/.env", "git add plain")
}
