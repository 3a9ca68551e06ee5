package suite

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
)

func newRelocation(t *testing.T) (move relocation, home func(string) string) {
	move = relocation{home: t.TempDir(), dir: t.TempDir()}
	home = func(name string) string { return filepath.Join(move.home, name) }
	for _, path := range []string{
		home("bin/server"), home("main.py"), home("build/x"), home("app.ini"), home("real.db"), home("sub/x"),
		filepath.Join(move.dir, "app.ini"), filepath.Join(move.dir, "sub", "x"),
	} {
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // writing reports the failure
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return move, home
}

func TestAMovedServerStillFindsItsCode(t *testing.T) {
	move, home := newRelocation(t)
	spec := serverspec.Spec{Command: []string{"./bin/server", "main.py", "--with=main.py", home("main.py"), "build", ".", "./", "app.ini", "new.db", "https://example.com/a", `F="$(pwd)/f" exec s`}}
	want := []string{home("bin/server"), home("main.py"), "--with=" + home("main.py"), home("main.py"), "build", ".", "./", "app.ini", "new.db", "https://example.com/a", `F="$(pwd)/f" exec s`}
	moved, err := move.server(config.Server{Spec: spec}, false)
	if err != nil || !slices.Equal(moved.Spec.Command, want) || moved.Spec.Dir != move.dir || moved.Spec.ID() != spec.ID() {
		t.Errorf("got %+v, %v", moved.Spec, err)
	}
	moved, err = move.server(config.Server{Spec: serverspec.Spec{Command: []string{"s"}, Dir: home("sub")}}, false)
	if err != nil || moved.Spec.Dir != filepath.Join(move.dir, "sub") {
		t.Errorf("got %+v, %v", moved.Spec, err)
	}
}

func TestAServerThatWouldReachRealFilesIsRefused(t *testing.T) {
	move, home := newRelocation(t)
	specs := []serverspec.Spec{{Command: []string{"s"}, Dir: home("build")}, {Command: []string{"s"}, Dir: t.TempDir()}}
	for _, word := range []string{
		"./build", "build/", "--root=./build", "real.db", "..", "../new.db", move.home, home("new.db"), home("app.ini"), t.TempDir(),
	} {
		specs = append(specs, serverspec.Spec{Command: []string{"s", word}})
	}
	for _, spec := range specs {
		if moved, err := move.server(config.Server{Spec: spec}, false); err == nil {
			t.Errorf("%v in %q became %v", spec.Command, spec.Dir, moved.Spec.Command)
		}
	}
}
