package demo

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"agentchat/internal/base/fault"
	"agentchat/internal/tools"
)

func open(t *testing.T, options Options) *Demo {
	t.Helper()
	d, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func call(t *testing.T, d *Demo, name, args string) tools.Result {
	table, _ := tools.Merge(d.Tools(), nil, false)
	return table.Get(name).Run(t.Context(), tools.Call{Args: json.RawMessage(args)})
}

func field(result tools.Result, path string) string {
	return gjson.GetBytes(result.Structured, path).String()
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOrderStatus(t *testing.T) {
	for id, want := range map[string]string{"A-1024": "shipped", "#a 1024": "shipped", "Ａ－１０２５": "processing", "A-9": "not found"} {
		if got := field(call(t, open(t, Options{}), "getOrderStatus", `{"orderId":"`+id+`"}`), "status"); got != want {
			t.Errorf("%s is %q", id, got)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	d := open(t, Options{Tickets: t.TempDir()})
	for _, c := range [][3]string{
		{"getOrderStatus", `{"orderId":7}`, "orderId"},
		{"getOrderStatus", `{"orderId":" "}`, "orderId is empty"},
		{"createTicket", `{"subject":"s"}`, "description"},
		{"createTicket", `{"subject":" ","description":"d"}`, "subject is empty"},
		{"createTicket", `{"subject":"` + strings.Repeat("s", maxSubject+1) + `","description":"d"}`, "subject is over"},
		{"createTicket", `{"subject":"s","description":"` + strings.Repeat("d", maxDescription+1) + `"}`, "text is over"},
		{"searchKnowledge", `{"query":""}`, "query is empty"},
		{"searchKnowledge", `{"query":"x","k":-1}`, "k is negative"},
	} {
		if got := call(t, d, c[0], c[1]); !got.Failed || !strings.Contains(got.Text, c[2]) {
			t.Errorf("want %q, got %v", c[2], got)
		}
	}
}

func TestEmbeddedArticlesAnswerQuestions(t *testing.T) {
	d := open(t, Options{})
	for query, want := range map[string]string{
		"when will I be refunded?": "returns", "my parcel is lost": "shipping", "I forgot my password": "account",
		"怎么开发票": "payment-zh", "耳机坏了能保修吗": "warranty-zh", "我想改收货地址": "orders-zh", "xylophone": "",
	} {
		if got := field(call(t, d, "searchKnowledge", `{"query":"`+query+`"}`), "results.0.docId"); got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
	if got := field(call(t, d, "searchKnowledge", `{"query":"order","k":5}`), "results.#"); got != "5" {
		t.Error(got)
	}
}

func TestAFolderIsReadLive(t *testing.T) {
	dir := t.TempDir()
	d := open(t, Options{KB: dir})
	found := func() string {
		return field(call(t, d, "searchKnowledge", `{"query":"heron"}`), "results.#.docId")
	}
	for _, step := range [][3]string{
		{".git/x.md", "heron", "[]"},
		{"birds/a.md", "# heron", `["birds/a"]`},
		{"birds/a.txt", "heron", `["birds/a","birds/a.txt"]`},
		{"birds/a.md", "an egret", `["birds/a.txt"]`},
	} {
		if write(t, dir, step[0], step[1]); found() != step[2] {
			t.Errorf("after %s: %s", step[0], found())
		}
	}
	if err := os.RemoveAll(filepath.Join(dir, "birds")); err != nil || found() != "[]" {
		t.Error(err, found())
	}
}

func TestArticlesAsPeopleSaveThem(t *testing.T) {
	const clean = "# 发票\n\n## Email\n电子发票\n```\n# not a heading\n```\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.Replace(clean, "## ", "##\u00a0", 1), wide} {
		dir := t.TempDir()
		write(t, dir, "a.MD", text)
		got := field(call(t, open(t, Options{KB: dir}), "searchKnowledge", `{"query":"发票"}`), "results.#.[title,section,text]")
		if want := `[["发票","Email","电子发票\n` + "```" + `\n# not a heading\n` + "```" + `"]]`; got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestFilesThatCannotBeSearchedAreNamed(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	write(t, dir, "gbk.txt", "\xb7\xa2\xc6\xb1")
	write(t, dir, "huge.md", strings.Repeat("heron ", maxArticle/5))
	write(t, outside, "secret.md", "heron")
	want := []string{"gbk.txt", "huge.md"}
	_ = os.Symlink(filepath.Join(outside, "secret.md"), filepath.Join(dir, "link.md"))
	if _, err := os.Readlink(filepath.Join(dir, "link.md")); err == nil {
		want = append(want, "link.md")
	}
	got := call(t, open(t, Options{KB: dir}), "searchKnowledge", `{"query":"heron"}`)
	for _, name := range want {
		if !strings.Contains(field(got, "notes"), name) || field(got, "results") != "[]" {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestLongTextIsCutWithoutLoss(t *testing.T) {
	text := "x" + strings.Repeat("发票", 1000) + strings.Repeat("电子发票。", 500)
	parts := pieces(text)
	for _, part := range parts {
		if len(part) > passageSize || !utf8.ValidString(part) {
			t.Errorf("%q", part)
		}
	}
	if strings.Join(parts, "") != text {
		t.Error("text was lost")
	}
}

func TestABadFolderIsAUsageError(t *testing.T) {
	for _, dir := range []string{"no-such-folder", "demo.go"} {
		if _, err := New(Options{KB: dir}); !fault.IsUsage(err) || !strings.Contains(err.Error(), dir) {
			t.Error(err)
		}
	}
}

func TestANameThatIsNotUTF8IsNamedAsTheCause(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "\xb7\xa2"), 0o700); err != nil || runtime.GOOS != "linux" {
		t.Skip("this system has no such names")
	}
	write(t, dir, "\xb7\xa2\xc6\xb1.md", "heron")
	write(t, dir, "good.md", "heron")
	got := call(t, open(t, Options{KB: dir}), "searchKnowledge", `{"query":"heron"}`)
	if strings.Count(field(got, "notes"), "its name is not UTF-8") != 2 || field(got, "results.#") != "1" {
		t.Error(got)
	}
}
