package main

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAPipedPictureIsSentOnlyAsAnImage(t *testing.T) {
	requests := make(chan string, 4)
	model := httptest.NewServer(scripted([]string{"say a heron"}, func(_ int, request []byte) { requests <- string(request) }))
	defer model.Close()
	t.Setenv("AGENTCHAT_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir()) // which may have skills
	t.Setenv("OPENAI_BASE_URL", model.URL)
	t.Setenv("OPENAI_MODEL", "scripted")
	const picture = "\xff\xd8\xff\xe0\x00\x10JFIF"
	var complaint strings.Builder
	code := run([]string{"-p", "what?"}, streams{strings.NewReader(picture), io.Discard, &complaint})
	if code != exitUsage || len(requests) != 0 || !strings.Contains(complaint.String(), "--vision") {
		t.Fatal(code, complaint.String())
	}
	if code := run([]string{"-p", "what?", "--vision"}, streams{strings.NewReader(picture), io.Discard, &complaint}); code != 0 {
		t.Fatal(code, complaint.String())
	}
	if sent := <-requests; !strings.Contains(sent, "data:image/jpeg;base64,") || strings.Contains(sent, "JFIF") {
		t.Error(sent)
	}
}
