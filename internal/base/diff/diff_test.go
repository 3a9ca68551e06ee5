package diff

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentchat/internal/base/ask"
)

func numbered(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %d\n", i+1)
	}
	return text.String()
}

func TestNumbersPointAtTheirLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := numbered(rapid.IntRange(0, 60).Draw(t, "lines"))
		after := ""
		for line := range strings.Lines(before + "end\n") {
			after += rapid.SampledFrom([]string{line, line, line, line, line, "", "@1 1\n", line + "x\n"}).Draw(t, "line")
		}
		growth := 0
		for _, line := range Files(before, after).Lines() {
			text := after
			switch line.Kind {
			case ask.Remark:
				continue
			case ask.Removed:
				text = before
				growth--
			case ask.Added:
				growth++
			}
			if want := strings.Split(text, "\n")[line.Number-1]; line.Text != want {
				t.Fatalf("%+v is really %q", line, want)
			}
		}
		if want := strings.Count(after, "\n") - strings.Count(before, "\n"); growth != want {
			t.Fatalf("grew by %d, want %d", growth, want)
		}
	})
}

func TestManyScatteredChangesStayApart(t *testing.T) {
	before := numbered(5000)
	patch := Files(before, strings.ReplaceAll(before, "0\n", "0!\n"))
	if got := strings.Count(string(patch), "\n-"); got != 500 {
		t.Errorf("%d lines were removed, want 500", got)
	}
}

func BenchmarkHugeFile(b *testing.B) {
	before := numbered(300_000)
	after := strings.ReplaceAll(before, "0\n", "0!\n")
	for b.Loop() {
		Files(before, after)
	}
}

func TestAnAddedFunctionIsShownInOnePiece(t *testing.T) {
	const first = "func a() {\n\treturn func() {\n\t\treturn nil\n\t}\n}\n\n"
	const added = "func b() {\n\tif odd {\n\t\treturn err\n\t}\n\treturn nil\n}\n\n"
	const last = "func c() {\n}\n"
	got := ""
	for _, line := range Files(first+last, first+added+last).Lines() {
		if line.Kind == ask.Added {
			got += line.Text + "\n"
		}
	}
	if got != added {
		t.Errorf("added:\n%s", got)
	}
}
