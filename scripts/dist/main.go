// Dist writes the release archives and their checksums into dist/.
//
//	go run ./scripts/dist VERSION BINARY
//
// BINARY is a build for this machine, which writes the shell completions.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: dist VERSION BINARY")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(version, binary string) error {
	stage, err := os.MkdirTemp("", "agentchat-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := errors.Join(os.RemoveAll("dist"), os.Mkdir("dist", 0o755), stageShared(stage, binary)); err != nil {
		return err
	}
	var checksums []byte
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, arch := range []string{"amd64", "arm64"} {
			program := "agentchat"
			extension := "tar.gz"
			pack := tarball
			if system == "windows" {
				program = "agentchat.exe"
				extension = "zip"
				pack = zipped
			}
			program = filepath.Join(stage, program)
			build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", program, "./cmd/agentchat")
			build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
			build.Stderr = os.Stderr
			if err := build.Run(); err != nil {
				return err
			}
			name := fmt.Sprintf("agentchat_%s_%s_%s.%s", version, system, arch, extension)
			archive, err := pack(os.DirFS(stage))
			if err := errors.Join(err, os.WriteFile(filepath.Join("dist", name), archive, 0o644), os.Remove(program)); err != nil {
				return err
			}
			checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
			fmt.Println(filepath.Join("dist", name))
		}
	}
	return os.WriteFile(filepath.Join("dist", "checksums.txt"), checksums, 0o644)
}

// stageShared puts into stage what every archive holds besides the program.
func stageShared(stage, binary string) error {
	failed := errors.Join(os.Mkdir(filepath.Join(stage, "completions"), 0o755), os.CopyFS(filepath.Join(stage, "docs"), os.DirFS("docs")))
	for shell, name := range map[string]string{"bash": "agentchat.bash", "zsh": "_agentchat", "fish": "agentchat.fish", "powershell": "agentchat.ps1"} {
		script, err := exec.Command(binary, "completion", shell).Output()
		failed = errors.Join(failed, err, os.WriteFile(filepath.Join(stage, "completions", name), script, 0o644))
	}
	for _, name := range []string{"LICENSE", "README.md", "README.zh-CN.md"} {
		text, err := os.ReadFile(name)
		failed = errors.Join(failed, err, os.WriteFile(filepath.Join(stage, name), text, 0o644))
	}
	return failed
}

func tarball(files fs.FS) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	err := errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
	return out.Bytes(), err
}

func zipped(files fs.FS) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	err := errors.Join(archive.AddFS(files), archive.Close())
	return out.Bytes(), err
}
