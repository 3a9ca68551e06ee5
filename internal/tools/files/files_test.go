package files

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

type args = map[string]any

type rig struct {
	*testing.T
	*Workspace
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setUp serves a new folder called root that holds the given names and contents.
func setUp(t *testing.T, pairs ...string) rig {
	dir := filepath.Join(t.TempDir(), "root")
	must(t, os.Mkdir(dir, 0o700))
	w, err := Open(dir, Options{})
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	r := rig{t, w}
	for i := 0; i < len(pairs); i += 2 {
		r.put(pairs[i], pairs[i+1])
	}
	return r
}

func (r rig) path(name string) string { return filepath.Join(r.given, name) }

func (r rig) put(name, text string) {
	must(r.T, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	must(r.T, os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r rig) holds(name, want string) {
	r.Helper()
	if got, err := os.ReadFile(r.path(name)); string(got) != want {
		r.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (r rig) call(name string, a args) tools.Result {
	table, _ := tools.Merge(r.Tools(), nil, false)
	return table.Get(name).Run(r.Context(), tools.Call{Args: rawjson.Encode(a)})
}

func (r rig) gives(name string, a args, path, want string) {
	r.Helper()
	if result := r.call(name, a); gjson.GetBytes(result.Structured, path).String() != want {
		r.Errorf("%s %v: want %s = %s in %.300s", name, a, path, want, result)
	}
}

func (r rig) reads(path, want string) {
	r.Helper()
	if result := r.call("read_file", args{"path": path}); result.Failed || result.String() != want {
		r.Errorf("%s reads as %q, want %q", path, result, want)
	}
}

func (r rig) fails(name string, a args, want string) {
	r.Helper()
	if result := r.call(name, a); !result.Failed || !strings.Contains(result.Text, want) {
		r.Errorf("%s %v: want a failure with %q, got %.300s", name, a, want, result)
	}
}

func TestOpen(t *testing.T) {
	for _, dir := range []string{"no-such-folder", "files.go"} {
		if _, err := Open(dir, Options{}); !fault.IsUsage(err) || !strings.Contains(err.Error(), dir) {
			t.Error(err)
		}
	}
	w, err := Open(".", Options{ReadOnly: true})
	must(t, err)
	defer w.Close()
	for _, tool := range w.Tools() {
		if !tool.ReadOnly {
			t.Errorf("%s is offered", tool.Name)
		}
	}
}

func TestReadAndWrite(t *testing.T) {
	r := setUp(t, "empty", "")
	r.gives("write_file", args{"path": "new/deep/笔记.txt", "content": "hello"}, "[size,created]", "[5,true]")
	r.gives("write_file", args{"path": r.path("new/deep/笔记.txt"), "content": "你好\r\n"}, "[path,created]", `["new/deep/笔记.txt",false]`)
	r.holds("new/deep/笔记.txt", "你好\r\n")
	r.gives("list_directory", args{"path": "new/deep"}, "paths", `["new/deep/笔记.txt"]`)
	r.reads("./new/../new/deep/笔记.txt", "你好\r\n")
	r.gives("read_file", args{"path": "new/deep/笔记.txt", "offset": 1}, "content", "好\r\n")
	r.reads("empty", "")
	r.gives("get_file_info", args{"path": "new/deep/笔记.txt"}, "[type,size]", `["file",8]`)
	r.gives("get_file_info", args{"path": "."}, "type", "directory")
}

func TestErrorsSayWhatToTry(t *testing.T) {
	r := setUp(t, "dir/a", "text", "binary", "a\x00b", "gbk", "\xb7\xa2\xc6\xb1", "big", strings.Repeat("x", maxRead+1))
	r.fails("read_file", args{"path": "nothing"}, "search_files")
	r.fails("read_file", args{"path": "dir"}, "list_directory")
	r.fails("read_file", args{"path": "binary"}, "base64")
	r.fails("read_file", args{"path": "gbk"}, "gbk or latin1")
	r.fails("read_file", args{"path": "big"}, "nextOffset")
	r.fails("read_file", args{"path": "dir/a", "offset": 5}, "has 4 bytes")
	r.fails("read_file", args{"path": "dir/a", "limit": -1}, "limit above 0")
	r.fails("read_file", args{"path": "dir/a", "encoding": "klingon"}, "try utf-8")
	r.fails("list_directory", args{"path": "dir/a"}, "read_file")
	r.fails("list_directory", args{"depth": -1}, "recursive")
	r.fails("search_files", args{"pattern": "[a"}, "*.ts")
	r.fails("search_files", args{"pattern": strings.Repeat("{a,b}", 6)}, "several searches")
	r.fails("write_file", args{"path": "dir", "content": ""}, "file name")
	r.fails("write_file", args{"path": "other/", "content": ""}, "file name")
	r.fails("write_file", args{"path": "dir/a/b", "content": ""}, "list_directory")
	r.holds("dir/a", "text")
	r.gives("read_file", args{"path": "big", "limit": 1 << 40}, "nextOffset", fmt.Sprint(maxRead))
	r.gives("read_file", args{"path": "big", "offset": maxRead}, "[content,nextOffset]", `["x"]`)
}

func TestPagesJoinUpInEveryEncoding(t *testing.T) {
	const text = "a发票😀é\r\nz订单😀😀"
	for _, c := range []struct {
		as    string
		saved encoding.Encoding
	}{
		{"", unicode.UTF8}, {"", unicode.UTF8BOM}, {"gb18030", simplifiedchinese.GB18030}, {"base64", unicode.UTF8},
		{"", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}, {"UTF8", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
	} {
		saved, err := c.saved.NewEncoder().String(text)
		must(t, err)
		r := setUp(t, "f", saved)
		for limit := range int64(len(saved) + 1) {
			got, next := "", readArgs{Path: "f", Encoding: c.as, Limit: limit}
			for range saved {
				page, err := r.readFile(next)
				must(t, err)
				if c.as == "base64" {
					plain, _ := base64.StdEncoding.DecodeString(page.Content)
					page.Content = string(plain)
				}
				if got, next.Offset = got+page.Content, page.NextOffset; next.Offset == 0 {
					break
				}
			}
			if got != text {
				t.Errorf("%v in pages of %d: %q", c.saved, limit, got)
			}
		}
	}
}

func TestListingAndSearching(t *testing.T) {
	r := setUp(t, "a.ts", "", "src/b.ts", "", "src/x/c.js", "", "node_modules/m/d.ts", "", ".git/HEAD", "", ".github/ci", "")
	for given, want := range map[string]string{
		`{}`:                                    ".github/ a.ts src/",
		`{"all":true}`:                          ".git/ .github/ a.ts node_modules/ src/",
		`{"path":"src","recursive":true}`:       "src/b.ts src/x/ src/x/c.js",
		`{"recursive":true,"depth":2}`:          ".github/ .github/ci a.ts src/ src/b.ts src/x/",
		`{"path":"node_modules"}`:               "node_modules/m/",
		`{"pattern":"*.ts"}`:                    "a.ts src/b.ts",
		`{"pattern":"*.ts","all":true}`:         "a.ts node_modules/m/d.ts src/b.ts",
		`{"pattern":"./*.ts"}`:                  "a.ts",
		`{"pattern":"src/**/*.{js,ts}"}`:        "src/b.ts src/x/c.js",
		`{"pattern":"*/x/*"}`:                   "src/x/c.js",
		`{"pattern":"**/node_modules/**/*.ts"}`: "node_modules/m/d.ts",
		`{"pattern":"**/{.github,HEAD}"}`:       ".github/",
		`{"pattern":"*.go"}`:                    "",
	} {
		var a args
		var got listing
		must(t, json.Unmarshal([]byte(given), &a))
		tool := "list_directory"
		if a["pattern"] != nil {
			tool = "search_files"
		}
		must(t, json.Unmarshal(r.call(tool, a).Structured, &got))
		if strings.Join(got.Paths, " ") != want || got.Truncated {
			t.Errorf("%s: %v", given, got)
		}
	}
}

func TestACappedListingSaysSoAndKeepsTheTop(t *testing.T) {
	r := setUp(t, "z", "")
	for i := range maxListed {
		r.put(fmt.Sprint("many/", i), "")
	}
	r.gives("list_directory", args{"path": "many"}, "[paths.#,truncated]", "[1000]")
	r.gives("list_directory", args{"recursive": true}, "[paths.#,truncated,paths.999]", `[1000,true,"z"]`)
	r.gives("search_files", args{"pattern": "*"}, "[paths.#,truncated]", "[1000,true]")
}

func TestResources(t *testing.T) {
	r := setUp(t, "src/Main.ts", "a ```` b", "pic", "\x89PNG\r\n\x1a\n\x00",
		"go.mod", "module m\r\nrequire (\r\n a.io/a v1.0.0\r\n b.io/b v1.2.0 // indirect\r\n)\r\n",
		"package.json", "\ufeff"+`{"name":"p","devDependencies":{"x":"^1"}}`)
	got, err := r.dependencies()
	if want := `{"go.mod":{"name":"m","dependencies":{"a.io/a":"v1.0.0"},"indirectDependencies":{"b.io/b":"v1.2.0"}},"package.json":{"name":"p","devDependencies":{"x":"^1"}}}`; string(got.Data) != want {
		t.Error(string(got.Data), err)
	}
	before := r.stamp("package.json")
	r.put("package.json", "{")
	if got, _ = r.dependencies(); !strings.Contains(string(got.Data), "cannot read package.json") || !strings.Contains(string(got.Data), "a.io/a") || r.stamp("package.json") == before {
		t.Error(string(got.Data))
	}
	if got, _ = r.overview(); gjson.GetBytes(got.Data, "[name,paths.3]").Raw != `["root","src/"]` {
		t.Error(string(got.Data))
	}
	if got, _ = r.content("pic"); !got.Binary || got.MIME != "image/png" {
		t.Error(got)
	}
	if got := fmt.Sprint(r.complete("s"), r.complete("src/ma"), r.complete("none/"), completeFocus("Se")); got != "[src/] [src/Main.ts] [] [security]" {
		t.Error(got)
	}
	prompt, err := r.review(map[string]string{"filepath": "src/Main.ts", "focus": "speed"})
	if !strings.Contains(prompt, "Focus on speed.") || !strings.HasSuffix(prompt, "\n`````\na ```` b\n`````") {
		t.Error(prompt, err)
	}
}
