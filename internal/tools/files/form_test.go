package files

import (
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

func (r rig) result(name string, given args) tools.Result {
	for _, tool := range r.Tools() {
		if tool.Name == name {
			return tool.Run(r.Context(), tools.Call{Args: rawjson.Encode(given)})
		}
	}
	r.Fatalf("no tool %s", name)
	return tools.Result{}
}

func TestAWriteKeepsTheFilesForm(t *testing.T) {
	for _, c := range []struct{ old, content, encoding, want string }{
		{"\ufeffa\r\nb\r\n", "a\nc\n", "", "\ufeffa\r\nc\r\n"},
		{"\ufeffa", "\ufeffb", "", "\ufeffb"},
		{"a\r\nb\nc\r\n", "a\nb\nd\n", "", "a\r\nb\nd\r\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "é\n", "", "\xff\xfe\xe9\x00\r\x00\n\x00"},
		{"caf\xe9", "thé", "", "caf\xe9"},
		{"caf\xe9", "thé", "latin1", "th\xe9"},
		{"caf\xe9", "茶", "latin1", "caf\xe9"},
		{"caf\xe9", "thé", "utf-8", "thé"},
		{"caf\xe9", "tea", "", "tea"},
		{"a\x00b\x00", "ab", "", "a\x00b\x00"},
	} {
		r := setUp(t, "f", c.old)
		got := r.result("write_file", args{"path": "f", "content": c.content, "encoding": c.encoding})
		r.holds("f", c.want)
		if got.Failed != (c.want == c.old) {
			t.Errorf("%q over %q gave %s", c.content, c.old, got)
		}
	}
	r := setUp(t, "f", "\xcd\xcb\xbf\xee = 1")
	r.result("edit_file", args{"path": "f", "old": "退款 = 1", "new": "退款 = 2", "encoding": "gbk"})
	r.holds("f", "\xcd\xcb\xbf\xee = 2")
}

func TestAKeyIsHiddenBeforeItIsCutOrEncoded(t *testing.T) {
	const key = "sk-Zq7xW2pL9vK4mT8rB6nY"
	var secrets redact.Redactor
	secrets.AddKey(key)
	r := setUp(t, "f", strings.Repeat("x", 290)+key+"\n")
	r.options.Keys = secrets.Fingerprints()
	for want, got := range map[string]tools.Result{
		`"nextOffset":299,"content":"[API_KEY]"`: r.result("read_file", args{"path": "f", "offset": 293, "limit": 6}),
		`"W0FQSV9LRVld"`:                         r.result("read_file", args{"path": "f", "offset": 293, "limit": 6, "encoding": "base64"}),
		"x[API_KEY]":                             r.result("grep_files", args{"pattern": "^x"}),
		"no matches":                             r.result("grep_files", args{"pattern": "sk-Z"}),
	} {
		if !strings.Contains(got.String(), want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASearchSkipsSecretFilesAndReadsAnyGitignore(t *testing.T) {
	r := setUp(t, ".env", "heron", "keys/id_rsa", "heron", ".env.example", "heron", "out", "heron", ".gitignore", "# \xc3\xdc\nout\n")
	r.options.Paths = sensitive.New()
	want := ".env.example:1:heron\nnot searched, since they hold secrets: .env, keys/id_rsa;"
	if got := r.result("grep_files", args{"pattern": "heron"}).Text; !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}
