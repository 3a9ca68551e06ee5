package resultcheck

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestResultFaults(t *testing.T) {
	for reply, want := range map[string]string{
		`{"content":[{"type":"text","text":""}]}`: "",
		`{}`:                             "content is missing",
		`{"content":["hi"]}`:             "content[0]: got string",
		`{"content":[{"type":"video"}]}`: "video",
		`{"content":[{"type":"image","data":"!","mimeType":"image/png"}]}`: "content[0].data: illegal base64",
		`{"content":[{"type":"resource","resource":{"uri":"a:b"}}]}`:       "neither text nor blob",
		`{"content":[],"isError":"true"}`:                                  "isError",
		`{"content":[],"structuredContent":[]}`:                            "structuredContent",
	} {
		got := strings.Join(protocolFaults(gjson.Parse(reply), "2025-11-25"), "\n")
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s gave %q", reply, got)
		}
	}
	if got := protocolFaults(gjson.Parse(`{"content":[],"structuredContent":[]}`), "2026-07-28"); got != nil {
		t.Errorf("the newest revision takes any JSON, but got %q", got)
	}
	wanted := gjson.Parse(`{"properties":{"total":{"type":"integer"}}}`)
	for reply, want := range map[string]string{
		`{}`: "missing", `{"isError":true}`: "", `{"structuredContent":{"total":"3"}}`: "total", `{"structuredContent":{}}`: "",
	} {
		if got := outputFault(gjson.Parse(reply), wanted); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s gave %q", reply, got)
		}
	}
}

func TestResourceAndPromptFaults(t *testing.T) {
	type reporter func(string, gjson.Result, string, func(string))
	for _, test := range []struct {
		report      reporter
		reply, want string
	}{
		{ReportResource, `{"contents":[{"uri":"a:b","text":""},{"uri":"a:c","blob":"aGk="}]}`, ""},
		{ReportResource, `{}`, "contents is missing"},
		{ReportResource, `{"contents":[{"uri":"notes.txt","text":""}]}`, "no scheme"},
		{ReportResource, `{"contents":[{"uri":"a:b","blob":"!"}]}`, "contents[0].blob"},
		{ReportResource, `{"contents":[{"uri":"a:b","text":"","blob":""}]}`, "both text and blob"},
		{ReportPrompt, `{"messages":[{"role":"assistant","content":{"type":"text","text":""}}]}`, ""},
		{ReportPrompt, `{"messages":[{"role":"system","content":{"type":"text","text":""}}]}`, "messages[0].role"},
		{ReportPrompt, `{"messages":[{"role":"user","content":[]}]}`, "content: got array"},
	} {
		got := ""
		test.report("x", gjson.Parse(test.reply), "2025-11-25", func(fault string) { got += fault })
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s gave %q", test.reply, got)
		}
	}
}
