package mcpbridge

import (
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

func TestAPlainResultIsTextForAModelAndDataForOthers(t *testing.T) {
	reply := gjson.Parse(`{"_meta":{"agentchat/plain":"late"},"structuredContent":{"n":1},` +
		`"content":[{"type":"text","text":"n: 1, late"}]}`)
	for author, want := range map[tools.Author]string{tools.ByModel: "n: 1, late", tools.ByScript: "{\"n\":1}\nlate"} {
		if got := (&Options{}).resultFor(author, reply).String(); got != want {
			t.Errorf("author %d got %q", author, got)
		}
	}
}
