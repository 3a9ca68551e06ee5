package mcpbridge

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const gbk = "\xb6\xa9\xb5\xa5"

// answerCalls has x answer each tools/call with body, in which ID stands for the request's id.
func answerCalls(x *site, kind, body string) {
	x.gate = func(w http.ResponseWriter, _ *http.Request, request string) bool {
		if gjson.Get(request, "method").Str != "tools/call" {
			return false
		}
		w.Header().Set("Content-Type", kind)
		_, _ = fmt.Fprint(w, strings.ReplaceAll(body, "ID", gjson.Get(request, "id").Raw))
		return true
	}
}

func TestTextThatIsNotUTF8IsNamed(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/mcp", "/sse"} {
		result := `{"content":[{"type":"text","text":"ok ` + gbk + `"}]}`
		blob := base64.StdEncoding.EncodeToString([]byte(gbk))
		x := newSite(t, script{
			Tools: []string{`{"name":"a","description":"` + gbk + `"}`, `{"name":"` + gbk + `"}`, tool("broken")},
			Does:  map[string]action{"a": {Result: result}, "broken": {Result: `{"toolResult":"` + "\x95\\" + `"}`}},
			Answers: map[string]string{
				"resources/read": `{"contents":[{"mimeType":"text/plain","blob":"` + blob + `"}]}`,
				"prompts/get":    `{"messages":[` + result + `]}`,
			},
		}, path)
		h := newHost(t).with(x.Spec)
		contains(t, h.said(trace.Warning), "not UTF-8")
		equal(t, h.names(), "a broken")
		contains(t, h.tool("a").Description, "not UTF-8")
		contains(t, h.call("a", `{}`).Text, "not UTF-8", "PYTHONUTF8=1", "ok \ufffd")
		failed(t, h.call("broken", `{}`), "not UTF-8")
		failed(t, h.tool("a").Run(t.Context(), tools.Call{Author: tools.ByScript}), "was made", "not UTF-8")
		read, _ := h.server().Read(t.Context(), nil, "a://b")
		contains(t, read.Text, "not UTF-8")
		filled, _ := h.server().Prompt(t.Context(), nil, "p", nil)
		contains(t, filled.Messages[0].Content.Text, "not UTF-8")
	}
}

func TestStdoutThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	reader := messageReader{noise: func(string) {}, inspect: h.newServer(local(t, oneTool).Spec).tap.inspect}
	out := reader.messages([]byte(`{"jsonrpc":"2.0","id":7,"result":"` + "\x95\\" + `"}`))
	contains(t, string(out), `"id":7,"error"`, "PYTHONUTF8=1")
	wide := strings.Join(strings.Split(`{"jsonrpc":"2.0"}`, ""), "\x00") + "\n"
	fails(t, h.try(local(t, script{Stdout: wide}).Spec), "not UTF-8")
}

var picture = base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n" + strings.Repeat("\xfb\xff\xfe noise", 40)))

func TestMediaIsLeftOutOfText(t *testing.T) {
	options := &Options{MediaDir: t.TempDir()}
	unknown := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("\x01\x02 sound", 40)))
	for name, data := range map[string]string{
		"a field":      `{"shot":"` + picture + `"}`,
		"a data URL":   `{"html":"<img src=\"data:audio/flac;base64,` + unknown + `\">"}`,
		"a block":      `{"data":"` + unknown + `","mimeType":"audio/flac"}`,
		"escaped":      `{"a":"` + strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(picture) + `"}`,
		"wrapped":      `{"a":"\n` + picture[:76] + `\n` + picture[76:152] + `\n` + picture[152:] + `"}`,
		"JSON in JSON": `{"a":"{\"mimeType\":\"audio/flac\",\"data\":\"` + unknown + `\"}"}`,
	} {
		result := options.withoutMedia(tools.Result{Structured: json.RawMessage(data), Text: data}, gjson.Result{})
		if !json.Valid(result.Structured) || len(result.Structured) > 120 || strings.Count(result.String(), "left out") != 2 {
			t.Errorf("%s: %s", name, result)
		}
	}
	id := `{"attachmentId":"` + unknown + `","mimeType":"image/png"}`
	equal(t, options.withoutMedia(tools.Result{Text: id}, gjson.Result{}).Text, id)
}

func TestOnlyTheModelLosesMediaAndAnImageGetsItsTrueType(t *testing.T) {
	t.Parallel()
	block := `{"type":"image","mimeType":"image/jpeg","data":"` + picture + `"}`
	reply := `{"content":[` + block + `],"structuredContent":{"content":[` + block + `]}}`
	p := local(t, script{Tools: oneTool.Tools, Does: map[string]action{"a": {Result: reply}}})
	h := newHost(t, func(o *Options) { o.MediaDir = t.TempDir() }).with(p.Spec)
	result := h.call("a", `{}`)
	lacks(t, result.String(), picture[20:60])
	equal(t, len(result.Images), 1)
	equal(t, result.Images[0].MIME, "image/png")
	for _, author := range []tools.Author{tools.ByScript, tools.ByUser} {
		contains(t, string(h.tool("a").Run(t.Context(), tools.Call{Author: author}).Structured), picture)
	}
}
