package tools

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestRewriteLeavesBinaryAlone(t *testing.T) {
	// "MTIzNA==" is the text 1234, and "W05d" is [N].
	const form = `{"content":[{"data":"//+/1234"},{"resource":{"blob":"%"}},{"text":"#"}],"structuredContent":{"data":"#"}}`
	before := strings.NewReplacer("%", "MTIzNA==", "#", "1234").Replace(form)
	want := strings.NewReplacer("%", "W05d", "#", "[N]").Replace(form)
	got := Result{Raw: json.RawMessage(before)}.Rewrite(strings.NewReplacer("1234", "[N]").Replace)
	if string(got.Raw) != want {
		t.Errorf("got %s, want %s", got.Raw, want)
	}
}
