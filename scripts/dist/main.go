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
	if err := os.RemoveAll("dist"); err != nil {
		return err
	}
	if err := os.Mkdir("dist", 0o755); err != nil {
		return err
	}
	if err := stageDocs(stage); err != nil {
		return err
	}
	if err := stageCompletions(filepath.Join(stage, "completions"), binary); err != nil {
		return err
	}
	var checksums []byte
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, arch := range []string{"amd64", "arm64"} {
			name, archive, err := buildArchive(stage, version, system, arch)
			if err != nil {
				return err
			}
			path := filepath.Join("dist", name)
			if err := os.WriteFile(path, archive, 0o644); err != nil {
				return err
			}
			checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
			fmt.Println(path)
		}
	}
	return os.WriteFile(filepath.Join("dist", "checksums.txt"), checksums, 0o644)
}

// buildArchive packs stage with the program for one platform, and leaves stage as it was.
func buildArchive(stage, version, system, arch string) (name string, archive []byte, err error) {
	program := filepath.Join(stage, "agentchat")
	extension := "tar.gz"
	pack := tarball
	if system == "windows" {
		program += ".exe"
		extension = "zip"
		pack = zipped
	}
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version,
		"-o", program, "./cmd/agentchat")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return "", nil, err
	}
	archive, err = pack(os.DirFS(stage))
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("agentchat_%s_%s_%s.%s", version, system, arch, extension)
	return name, archive, os.Remove(program)
}

func stageDocs(stage string) error {
	for _, name := range []string{"LICENSE", "README.md", "README.zh-CN.md"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(stage, name), text, 0o644); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(stage, "docs"), os.DirFS("docs"))
}

func stageCompletions(dir, binary string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	names := map[string]string{
		"bash": "agentchat.bash", "zsh": "_agentchat", "fish": "agentchat.fish", "powershell": "agentchat.ps1",
	}
	for shell, name := range names {
		script, err := exec.Command(binary, "completion", shell).Output()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), script, 0o644); err != nil {
			return err
		}
	}
	return nil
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
