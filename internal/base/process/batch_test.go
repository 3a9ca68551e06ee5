package process

import (
	"strings"
	"testing"
)

func TestBatchLine(t *testing.T) {
	for arg, want := range map[string]string{
		`-y`: `-y`, ``: `""`, `a b`: `"a b"`, `a&b^c`: `"a&b^c"`, `say "x"`: `"say ""x"""`,
		`C:\my dir\`: `"C:\my dir\\"`, `a\"b`: `"a\\""b"`, `%PATH%`: `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		line, err := batchLine(`C:\Program Files\npx.cmd`, []string{arg})
		if err != nil || line != `cmd.exe /e:on /v:off /d /s /c ""C:\Program Files\npx.cmd" `+want+`"` {
			t.Errorf("%s: got %s, %v", arg, line, err)
		}
	}
	if _, err := batchLine("x.cmd", []string{"a\nb"}); err == nil || !strings.Contains(err.Error(), "line break") {
		t.Errorf("a line break gave %v", err)
	}
}
