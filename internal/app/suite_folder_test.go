package app

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentchat/internal/config"
	"agentchat/internal/serverspec"
)

func TestAMovedServerStillFindsItsAuthorsFiles(t *testing.T) {
	move := relocation{home: t.TempDir(), dir: t.TempDir()}
	home := func(name string) string { return filepath.Join(move.home, name) }
	for _, path := range []string{home("bin/server"), home("main.py"), home("build/x"), home("app.ini"), filepath.Join(move.dir, "app.ini")} {
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // writing reports the failure
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	spec := serverspec.Spec{Command: []string{"./bin/server", "main.py", "--with=main.py", "build", "./build", ".", "./", "app.ini", "new.db"}}
	want := []string{home("bin/server"), home("main.py"), "--with=" + home("main.py"), "build", home("build"), ".", "./", "app.ini", "new.db"}
	moved := move.server(config.Server{Spec: spec}, false).Spec
	if !slices.Equal(moved.Command, want) || moved.Dir != move.dir || moved.ID() != spec.ID() {
		t.Errorf("got %+v", moved)
	}
	spec.Dir = home("build")
	if stayed := move.server(config.Server{Spec: spec}, false).Spec; stayed.Dir != spec.Dir || stayed.Command[0] != "./bin/server" {
		t.Errorf("a server with a folder of its own became %+v", stayed)
	}
}
