package term

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentchat/internal/trace"
)

var colourCode = regexp.MustCompile(`\x1b\[([\d;]*)m`)

func render(palette trace.Palette, pieces ...string) string {
	var out strings.Builder
	m := &markdown{palette: palette, width: func() int { return 40 }, write: func(text string) { out.WriteString(text) }}
	for _, piece := range pieces {
		m.add(piece)
	}
	m.flush()
	return out.String()
}

func TestMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"## 标题\n":                       "<1;35>标题<22;0>\n",
		"a **b** *c* `d*e*`\n":          "a <1>b<22> <3>c<23> <36>d*e*<0>\n",
		"snake_case_name, 2*3*4, a * b": "snake_case_name, 2*3*4, a * b",
		"**never closed\n":              "**never closed\n",
		"- a\n  * b\n":                  "• a\n  • b\n",
		"[a](http://b) [c]\n":           "<4>a<24> (http://b) [c]\n",
		"```\n# *a*\n```\n":             "<2>```<22>\n<36># *a*<0>\n<2>```<22>\n",
		"|a|b|\n|-|-|\n|中文|c|":          "<1>a<22>   <2> │ <22><1>b<22>\n<2>────────<22>\n中文<2> │ <22>c\n",
	} {
		if got := colourCode.ReplaceAllString(render(true, text), "<$1>"); got != want {
			t.Errorf("%q:\ngot  %q\nwant %q", text, got, want)
		}
		if got := render(false, text); got != text {
			t.Errorf("without colour, %q became %q", text, got)
		}
	}
}

func TestMarkdownReadsTheSameHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom(strings.Split("*,*,_,`,```,~,#,-,>,|,[,],(, , ,\n,a,文", ","))).Draw(t, "pieces")
		plain := func(text string) string { return strings.TrimSuffix(colourCode.ReplaceAllString(text, ""), "\n") }
		if whole, cut := plain(render(true, strings.Join(pieces, ""))), plain(render(true, pieces...)); whole != cut {
			t.Fatalf("whole %q, in pieces %q", whole, cut)
		}
	})
}

func TestPlainTextIsNotHeldBack(t *testing.T) {
	var out strings.Builder
	(&markdown{palette: true, write: func(text string) { out.WriteString(text) }}).add("It has shi")
	if out.String() != "It has shi" {
		t.Errorf("shown so far: %q", out.String())
	}
}

// BenchmarkLongLine should show the same speed for both sizes.
func BenchmarkLongLine(b *testing.B) {
	for name, unit := range map[string]string{
		"words": "some **bold** snake_case [x] ", "row": "| cell ", "dashes": "-", "stars": "*", "ticks": "`",
		"spaces": " ", "open": "a [b *c _d ", "rows": "| a | b |\n",
	} {
		for _, size := range []int{100_000, 1_000_000} {
			text := strings.Repeat(unit, size/len(unit))
			for _, chunk := range []int{4, size} {
				var pieces []string
				for piece := range slices.Chunk([]byte(text), chunk) {
					pieces = append(pieces, string(piece))
				}
				b.Run(fmt.Sprintf("%s/%d/by%d", name, size, chunk), func(b *testing.B) {
					b.SetBytes(int64(size))
					for b.Loop() {
						render(true, pieces...)
					}
				})
			}
		}
	}
}
