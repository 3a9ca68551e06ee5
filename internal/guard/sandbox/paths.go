package sandbox

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// programFiles returns what the command is made of: its file, the interpreter that its first line names,
// the script that it is given, and what was installed with each.
func programFiles(path, dir string, args, env []string) []string {
	files := installation(path)
	if interpreter := interpreterOf(path, env); interpreter != "" {
		files = append(files, installation(interpreter)...)
	}
	if script := scriptOf(dir, args); script != "" {
		files = append(files, installation(script)...)
	}
	return files
}

// scriptOf returns the first argument that is not an option, if it names a script, or else "".
func scriptOf(dir string, args []string) string {
	i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if i < 0 {
		return ""
	}
	script := absolute(dir, args[i])
	extensions := []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".jar"}
	if !slices.Contains(extensions, filepath.Ext(script)) {
		return ""
	}
	info, err := os.Stat(script)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return script
}

// installation returns file and what was installed with it or with its link's target: the node_modules that it lies
// in, or the libraries beside its bin folder. Not all that is beside bin, which for ~/.local/bin is the user's data.
func installation(file string) []string {
	files := []string{file}
	for _, path := range []string{file, resolved(file)} {
		if project, _, found := strings.Cut(path, "/node_modules/"); found {
			files = append(files, project+"/node_modules")
			continue
		}
		if bin := filepath.Dir(path); filepath.Base(bin) == "bin" {
			for _, name := range []string{"bin", "lib", "lib64", "libexec", "pyvenv.cfg"} {
				files = append(files, filepath.Join(filepath.Dir(bin), name))
			}
		}
	}
	return files
}

// interpreterOf returns the program that a #! line names, or "".
func interpreterOf(path string, env []string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	const longest = 256 // the kernel reads no more
	line, _ := bufio.NewReader(io.LimitReader(file, longest)).ReadString('\n')
	line, isScript := strings.CutPrefix(line, "#!")
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word[0] == '-' })
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) == "env" && len(words) > 1 {
		return lookPath(words[1], env)
	}
	return words[0]
}

// lookPath finds a program on the PATH of env, or returns "".
func lookPath(program string, env []string) string {
	var search string
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, "PATH="); found {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		found, err := exec.LookPath(filepath.Join(dir, program))
		if err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return ""
}

// Contains reports whether path is dir or lies below it, once links are followed.
func Contains(dir, path string) bool {
	relative, err := filepath.Rel(resolved(dir), resolved(path))
	return err == nil && filepath.IsLocal(relative)
}

// resolved follows the links in the part of path that exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
