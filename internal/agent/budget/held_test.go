package budget

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

var (
	heldID = regexp.MustCompile(`res_\w+`)
	goOn   = regexp.MustCompile(`\n?\[[^\[]*go on with offset (\d+)\]$`)
)

// hold runs a tool that returns text, and returns the id that it is held as.
func hold(t *testing.T, options Options, text string) (*rig, string) {
	dump := tool("dump", "")
	dump.Run = func(context.Context, tools.Call) tools.Result { return tools.Result{Text: text} }
	r := newRig(t, options, dump)
	r.say("go")
	shown := r.call(dump.Name, nil).Text
	if len(shown) > max(options.ResultBudget, 200) || !utf8.ValidString(shown) || !strings.Contains(shown, fmt.Sprint(len(text), " bytes")) {
		t.Fatalf("the model got %q", shown)
	}
	if got := r.offered(); !slices.Equal(got, []string{dump.Name, readResultName}) {
		t.Fatalf("offered %v", got)
	}
	return r, heldID.FindString(shown)
}

// readAll follows the offsets to the end.
func (r *rig) readAll(id, pattern string) (all string) {
	for offset := 0; ; {
		result := r.call(readResultName, args{"id": id, "pattern": pattern, "offset": offset})
		if result.Failed || !utf8.ValidString(result.Text) || strings.Contains(result.Text, "[held back") {
			r.t.Fatalf("at %d: %+v", offset, result)
		}
		next := goOn.FindStringSubmatch(result.Text)
		if next == nil {
			return all + result.Text
		}
		all += strings.TrimSuffix(result.Text, next[0])
		offset, _ = strconv.Atoi(next[1])
	}
}

func TestPagesAddUpToTheWhole(t *testing.T) {
	text := strings.Repeat("a 鹭鹭 line\n", 200)
	for _, budget := range []int{1, 50, 1000} {
		if r, id := hold(t, Options{ResultBudget: budget}, text); r.readAll(id, "") != text {
			t.Errorf("budget %d: the pages differ from the result", budget)
		}
	}
}

func TestSearchingAHeldResult(t *testing.T) {
	r, id := hold(t, Options{ResultBudget: 2000}, "one Heron\nf(x) = a[1\n\ntwo herons, heron\n"+strings.Repeat("filler\n", 400)+"end")
	for pattern, want := range map[string]string{
		"heron":   "@0 one Heron\n@22 two herons, heron\n",
		"f(x)":    "@10 f(x) = a[1\n",
		"a[1":     "@10 f(x) = a[1\n",
		`^t\w+ h`: "@22 two herons, heron\n",
		"^$":      "@21 \n",
		"nd$":     "@2840 end\n",
		"zebra":   "Nothing matches.",
	} {
		if got := r.readAll(id, pattern); got != want {
			t.Errorf("%q: got %q, want %q", pattern, got, want)
		}
	}
	if got := strings.Count(r.readAll(id, "filler"), "filler"); got != 400 {
		t.Errorf("paging through the matches gave %d", got)
	}
}

func TestEveryMatchInOneLongLineIsShown(t *testing.T) {
	var text strings.Builder
	for i := range 60 {
		fmt.Fprintf(&text, "<item%d>%s", i, strings.Repeat("鹭", 100+i))
	}
	for _, budget := range []int{60, 2000} {
		r, id := hold(t, Options{ResultBudget: budget}, text.String())
		got := r.readAll(id, `<item\d+>`)
		for i := range 60 {
			if !strings.Contains(got, fmt.Sprintf("<item%d>", i)) {
				t.Fatalf("budget %d: item %d is missing", budget, i)
			}
		}
	}
}

func TestBadReads(t *testing.T) {
	r, id := hold(t, Options{ResultBudget: 10}, "more than ten bytes")
	for want, with := range map[string]args{
		"no result is held": {"id": "res_other"},
		`as "../res_x"`:     {"id": "../res_x"},
		"has 19 bytes":      {"id": id, "offset": 19},
		"outside":           {"id": id, "offset": -1},
		"invalid arguments": {},
	} {
		if result := r.call(readResultName, with); !result.Failed || !strings.Contains(result.Text, want) {
			t.Errorf("%v gave %+v", with, result)
		}
	}
}

func TestHold(t *testing.T) {
	big := tools.Result{Structured: json.RawMessage(`{"n":9007199254740993}`), Text: strings.Repeat("x", 500), Caution: "careful", Failed: true}
	for _, budget := range []int{0, 522} {
		if got := newRig(t, Options{ResultBudget: budget}).Hold(depot, big); got.Text != big.Text {
			t.Errorf("budget %d: held as %q", budget, got.Text)
		}
	}
	got := newRig(t, Options{ResultBudget: 521}).Hold(depot, big)
	if !got.Failed || got.Caution != "careful" || got.Structured != nil || !strings.Contains(got.Text, "]\n"+string(big.Structured)) {
		t.Errorf("got %+v", got)
	}
	r := newRig(t, Options{ResultBudget: 100, Folder: func() (string, error) { return "", errors.New("disk full") }})
	if got := r.Hold(depot, big); heldID.MatchString(got.Text) || len(got.Text) > 100 || !r.warned("disk full") || r.say("go") != nil {
		t.Errorf("with no disk: %q, %v", got.Text, r.events)
	}
}

func TestHoldingKeepsTheProvidersLimit(t *testing.T) {
	r := newRig(t, Options{ResultBudget: 3}, filler(128)...)
	r.say("go")
	r.call("depot__t127", nil)
	got := r.offered()
	for _, want := range []string{readResultName, findToolsName, "depot__t127"} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is not offered", want)
		}
	}
}

func TestAResumedChatReadsTheStoredFormat(t *testing.T) {
	r := newRig(t, Options{
		Folder: func() (string, error) { return filepath.Join("testdata", "v1"), nil },
		Guard:  unguarded{cautious: true}})
	r.messages = []*loop.Message{{Role: loop.Tool, Result: &tools.Result{HeldAs: "res_sample01"}}}
	if got := r.say("go on"); !slices.Equal(got, []string{readResultName}) {
		t.Fatalf("offered %v", got)
	}
	if got := r.call(readResultName, args{"id": "res_sample01", "pattern": "鹭"}).String(); got != "a held-back result of logs\n@11 the heron 鹭 stands\n" {
		t.Errorf("got %q", got)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	r, id := hold(t, Options{ResultBudget: 10}, "more than ten bytes")
	folder, _ := r.options.Folder()
	if err := os.WriteFile(filepath.Join(folder, id), []byte(`{"version":2,"data":{"text":"x"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if result := r.call(readResultName, args{"id": id}); !result.Failed || !strings.Contains(result.Text, "format 2") {
		t.Errorf("got %+v", result)
	}
}

func TestATextInsideJSONIsHeldByItsLines(t *testing.T) {
	file := strings.Repeat("filler\n", 300) + "def heron():\n\treturn \"鹭\"\n"
	nested := rawjson.Encode(map[string]any{"pages": []any{map[string]string{"body": file}}})
	for _, result := range []tools.Result{{Structured: nested}, {Text: string(nested)}, {Structured: rawjson.Encode(map[string]string{"json": string(nested)})}} {
		r := newRig(t, Options{ResultBudget: 500})
		shown := r.Hold(depot, result)
		r.say("go")
		if got := r.readAll(shown.HeldAs, `^def|^\treturn`); !regexp.MustCompile(`^@\d+ def heron\(\):\n@\d+ \treturn "鹭"\n$`).MatchString(got) {
			t.Errorf("got %q", got)
		}
		if folder, _ := r.options.Folder(); Whole(shown, folder, nil).String() != result.String() {
			t.Error("the result was not kept as it came")
		}
	}
}

func TestShrinkingHalvesTheOfferUntilLittleIsLeft(t *testing.T) {
	r := newRig(t, Options{ToolBudget: DefaultTools}, filler(70)...)
	size := func() int {
		offered, _ := r.Offer(t.Context(), r.messages)
		return sizeOf(offered)
	}
	r.say("topic7x group1x group2x group3x group4x group5x")
	shrinks := 0
	for before := size(); r.Shrink(); before = size() {
		if shrinks++; size() >= before || !slices.Contains(r.offered(), "depot__t7") {
			t.Fatalf("from %d bytes to %d: %v", before, size(), r.offered())
		}
	}
	if r.SetLimits(DefaultTools, 0); shrinks < 2 || len(r.offered()) != 70 {
		t.Errorf("%d shrinks, and then %v", shrinks, r.offered())
	}
}
