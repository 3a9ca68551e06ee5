package guard

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"agentchat/internal/base/redact"
	"agentchat/internal/tools"
)

func kinds(text string) string {
	return replacePersonal(context.Background(), text, func(kind, _ string) string { return "<" + kind + ">" })
}

func TestPersonalValuesAreMasked(t *testing.T) {
	filler := strings.Repeat("aB3", 12)
	for kind, values := range map[string][]string{
		"EMAIL": {"ann@example.com", "o'neil+x@mail.example.co.uk", "12345678@163.com"},
		"PHONE": {"13812345678", "+86 138 1234 5678", "138-1234-5678", "010-12345678", "(415) 555-2671", "(415) 555 2671", "415.555.2671",
			"1-415-555-2671", "+1 (415) 555-2671", "+1.415.555.2671", "+14155552671", "+44 20 7946 0958"},
		"CARD": {"4111111111111111", "4111 1111 1111 1111", "5500-0000-0000-0004", "3782 822463 10005", "6205 5000 0000 0000 004"},
		"ID":   {"11010519491231002X", "11010519491231002x", "123-45-6789"},
		"TOKEN": {"sk-" + filler, "ghp_" + filler, "AKIA" + strings.Repeat("A1", 8), "xoxb-1234-" + filler, "eyJ" + filler + ".eyJ" + filler + ".c2ln",
			"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n" + filler + "\nab==\n-----END RSA PRIVATE KEY-----"},
	} {
		for _, value := range values {
			for _, frame := range []string{"%", "It is %.", "联系%，谢谢", "a=%, b"} {
				if got, want := kinds(strings.Replace(frame, "%", value, 1)), strings.Replace(frame, "%", "<"+kind+">", 1); got != want {
					t.Errorf("%s: got %s, want %s", value, got, want)
				}
			}
		}
	}
}

func TestOtherNumbersAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"1735689600", "1735689600000", "1735689600000000", "1735689600000000000", "20250101123045", "2025-01-01T10:00:00+08:00", "2025-01-01 10:00:00 +0800",
		"ORD-13812345678", "202501011234567890", "4111111111111112", "110105194912310021", "112-1234567-1234567", "4123456789012345677",
		"v1.22.333", "10.0.19045.3803", "192.168.100.200", "203.100.200.100:8080", "0.13812345678", "+20250101", "+12345678901.50",
		"550e8400-e29b-41d4-a716-446655440000", "978-3-16-148410-0", "react@18.2.0", "pkg@1.0.0-rc.final", "git@example.com:a/b.git", "logo@2x.png",
		"task-management-for-large-teams", "It starts with -----BEGIN PRIVATE KEY----- and goes on.",
	} {
		if got := kinds(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestMaskedJSONStaysJSON(t *testing.T) {
	got := kinds(`{"z":"ann\u0040example.com","tel":13812345678,"n":9007199254740993,"in":"{\"a\":\"x\\n13812345678\"}"}`)
	if want := `{"z":"<EMAIL>","tel":"<PHONE>","n":9007199254740993,"in":"{\"a\":\"x\\n<PHONE>\"}"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestPlaceholdersAreStableAndRestoredOnlyForTheirServer(t *testing.T) {
	first := newRig(t, Options{Mask: true})
	got := first.Admit(t.Context(), Source{Server: named("crm")}, tools.Result{Text: "ann@example.com bob@example.com ann@example.com", Failed: true}, Whole)
	if got.Text != "[EMAIL_1] [EMAIL_2] [EMAIL_1]" {
		t.Errorf("got %s", got.Text)
	}
	r := newRig(t, Options{Mask: true})
	r.resume(first.notes)
	if got := r.Admit(t.Context(), Source{Server: named("other")}, tools.Result{Text: "cy@example.com bob@example.com"}, Whole); got.Text != "[EMAIL_3] [EMAIL_2]" {
		t.Errorf("after resuming, got %s", got.Text)
	}
	for server, want := range map[string]string{"crm": "ann@example.com bob@example.com [EMAIL_3]", "other": "[EMAIL_1] bob@example.com cy@example.com"} {
		r.want(r.tool(named(server), "note", reads), `{"to":["[EMAIL_1] [EMAIL_2] [EMAIL_3]"]}`, true)
		contains(t, r.received, want)
	}
	r.resume(nil)
	r.want(r.tool(named("crm"), "note", reads), `{"to":"[EMAIL_1]"}`, true)
	contains(t, r.received, "[EMAIL_1]")
}

func TestTheKeyIsRedactedHoweverJSONSpellsIt(t *testing.T) {
	r := newRig(t, Options{})
	r.secrets.Add(redact.KeyMark, "abc/defgh")
	r.secrets.Add(redact.KeyMark, "1234567890")
	r.secrets.Add(redact.KeyMark, "x")
	for text, want := range map[string]string{
		"x abc/defgh":                      "x [API_KEY]",
		`{"k":"\u0061bc\/defgh","x":"\/"}`: `{"k":"[API_KEY]","x":"\/"}`,
		`["{\"k\":\"abc\\/defgh\"}"]`:      `["{\"k\":\"[API_KEY]\"}"]`,
		`{"k":1234567890}`:                 `{"k":"[API_KEY]"}`,
	} {
		if got := r.secrets.Text(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
	tool := r.define(named("a"), "look", reads)
	tool.Schema = json.RawMessage(`{"default":"abc/defgh"}`)
	tool = r.wrap(Settings{}, tool)[0]
	r.want(tool, `{"q":"abc/defgh"}`, true)
	contains(t, string(tool.Schema), "[API_KEY]")
	contains(t, r.received, "[API_KEY]")
}

func TestAnExcerptShowsNoPartOfAValue(t *testing.T) {
	r := newRig(t, Options{})
	text := "to ann@example.com or 13812345678\n-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("QUJDREVGR0hJSktMTU5PUA\n", 60) + "-----END PRIVATE KEY-----"
	for start := range len(text) {
		got := r.MaskExcerpt("crm", text, start, min(start+7, len(text)))
		if left := placeholderPattern().ReplaceAllString(got, ""); strings.Trim(left, "tor \n") != "" {
			t.Fatalf("from %d: %q", start, got)
		}
	}
	if len(r.notes) != 3 || r.Unmask("crm", "[PHONE_1]") != "13812345678" || r.Unmask("web", "[PHONE_1]") != "[PHONE_1]" {
		t.Errorf("the notes are %s", r.notes)
	}
}

func TestMaskingIsCancelledWithoutShowingAnything(t *testing.T) {
	r := newRig(t, Options{Mask: true})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := r.Admit(ctx, Source{Server: named("crm")}, tools.Result{Text: "ann@example.com"}, Whole); !got.Failed || strings.Contains(got.Text, "ann") {
		t.Errorf("got %+v", got)
	}
}
