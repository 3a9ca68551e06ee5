//go:build windows

package main

import (
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// install copies agentchat into a folder with a space in its name, beside a .cmd shim like npm's.
func install(t *testing.T) (dir string) {
	dir = filepath.Join(t.TempDir(), "Program Files")
	path, _ := exec.LookPath("agentchat")
	program, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}

	for path, content := range map[string][]byte{
		filepath.Join(dir, "agentchat.exe"): program,
		filepath.Join(dir, "shim.cmd"):      []byte("@echo off\r\n\"%~dp0agentchat.exe\" %*\r\n"),
		filepath.Join(dir, "a & b^", "x"):   nil,
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, content, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// runningFrom counts the processes whose program is in dir.
func runningFrom(t *testing.T, dir string) (count int) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer windows.CloseHandle(snapshot)
	program, _ := os.Stat(filepath.Join(dir, "agentchat.exe"))
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, entry.ProcessID)
		if err != nil {
			continue
		}
		name, size := make([]uint16, 1024), uint32(1024)
		if windows.QueryFullProcessImageName(process, 0, &name[0], &size) == nil {
			if info, err := os.Stat(windows.UTF16ToString(name)); err == nil && os.SameFile(info, program) {
				count++
			}
		}
		windows.CloseHandle(process)
	}
	return count
}

func chatIn(t *testing.T, dir string, model *httptest.Server, server string) *exec.Cmd {
	cmd := exec.Command("agentchat", "-p", "Where is order A-1024?", "--trace", "--mcp", server)
	cmd.Dir = dir
	home := t.TempDir()
	cmd.Env = append(os.Environ(), "HOME="+home, "USERPROFILE="+home, "AGENTCHAT_HOME="+home,
		"OPENAI_BASE_URL="+model.URL, "OPENAI_MODEL=scripted")
	return cmd
}

func TestWindowsCommands(t *testing.T) {
	dir := install(t)
	order := `call getOrderStatus {"orderId":"A-1024"}`
	for _, test := range []struct{ server, call, want string }{
		{"cmd /c agentchat.exe serve-mcp", order, "shipped"},
		{`"` + dir + `\agentchat.exe" serve-mcp`, order, "shipped"},
		{"cmd /c shim serve-mcp", order, "shipped"},
		{`"` + dir + `\shim" serve-mcp --root "` + dir + `\a & b^"`, `call get_file_info {"path":"x"}`, `"size":0`},
	} {
		model := httptest.NewServer(scripted([]string{test.call, "say done"}, func(int, []byte) {}))
		output, err := chatIn(t, dir, model, test.server).CombinedOutput()
		model.Close()
		if _, result, _ := strings.Cut(string(output), "✓"); err != nil || !strings.Contains(result, "[mcp:agentchat]") || !strings.Contains(result, test.want) {
			t.Errorf("%s: %v\n%s", test.server, err, output)
		}
		if left := runningFrom(t, dir); left > 0 {
			t.Errorf("%s: %d processes are left", test.server, left)
		}
	}
}

func TestWindowsKillLeavesNoProcess(t *testing.T) {
	dir := install(t)
	model := httptest.NewServer(scripted([]string{"say done"}, func(int, []byte) {}))
	defer model.Close()
	cmd := chatIn(t, dir, model, "cmd /c shim serve-mcp --http 0") // which does not end with its input
	cmd.Stderr = io.Discard
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	until := func(want int) {
		for deadline := time.Now().Add(time.Minute); runningFrom(t, dir) != want; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d servers are running, want %d", runningFrom(t, dir), want)
			}
		}
	}
	until(1)
	_, _ = cmd.Process.Kill(), cmd.Wait()
	until(0)
}
