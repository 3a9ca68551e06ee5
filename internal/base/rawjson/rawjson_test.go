package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestEditsKeepOrderAndIntegers(t *testing.T) {
	object := Members(gjson.Parse(`{"z": 9007199254740993, "a.b": {"k": "<"}, "gone": 1, "q\"": null}`))
	object.Set("new", object.Get("a.b").Get("k").Raw)
	object.Set(`q"`, "true")
	object.Delete("gone", "absent")
	if got, want := string(Compact(object.String())), `{"z":9007199254740993,"a.b":{"k":"<"},"q\"":true,"new":"<"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := Members(gjson.Parse("[1]")).String(); got != "{}" {
		t.Errorf("an array has the members %s", got)
	}
}

func TestDecode(t *testing.T) {
	for raw, want := range map[string]any{"9007199254740993": json.Number("9007199254740993"), "1 2": nil, "": nil} {
		if got := Decode([]byte(raw)); got != want {
			t.Errorf("Decode(%q) = %v, want %v", raw, got, want)
		}
	}
}

func TestIsObject(t *testing.T) {
	for text, want := range map[string]bool{" {}\n": true, `{"a":`: false, "{}{}": false, "[]": false, "": false} {
		if IsObject(text) != want {
			t.Errorf("IsObject(%q) is not %v", text, want)
		}
	}
}

func TestIndentLeavesOtherTextAlone(t *testing.T) {
	for raw, want := range map[string]string{`{"a":1}`: "{\n  \"a\": 1\n}", "{oops": "{oops"} {
		if got := Indent([]byte(raw)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMapText(t *testing.T) {
	change := strings.NewReplacer("ann", `"X"`, "138", "N").Replace
	for raw, want := range map[string]string{
		`{"ann": ["\u0061nn", 138, true]}`:    `{"\"X\"": ["\"X\"", "N", true]}`,
		`["a\\", "\"", "", -1e3, 138]`:        `["a\\", "\"", "", -1e3, "N"]`,
		`{ "\u00e9": 9007199254740993 }`:      `{ "\u00e9": 9007199254740993 }`,
		`{"a":{"b":138},"c":"line\nand ann"}`: `{"a":{"b":"N"},"c":"line\nand \"X\""}`,
		`138`:                                 `"N"`,
	} {
		if got := MapText(raw, change); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Pins and trust are digests of compact JSON, so it must stay what encoding/json gives.
func FuzzCompact(f *testing.F) {
	f.Add(" {\"a b\" : [1 ,\t\"\\\\\" , \"\\\" <\u2028> \"],\r\n\"é\\n\": null} ")
	f.Fuzz(func(t *testing.T, text string) {
		var want bytes.Buffer
		if json.Compact(&want, []byte(text)) != nil {
			t.Skip("not JSON")
		}
		if got := Compact(text); string(got) != want.String() {
			t.Errorf("got %s, want %s", got, &want)
		}
		object := Object{{Key: text, Raw: "1"}, {Key: "plain", Raw: "2"}}
		if got, want := object.String(), "{"+string(Encode(text))+`:1,"plain":2}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
