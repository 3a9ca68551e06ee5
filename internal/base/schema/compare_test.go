package schema

import (
	"fmt"
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	wrap := func(a string) string {
		return `{"type":"object","properties":{"a":` + a + `},"$defs":{"n":{"type":"integer"},"tree":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}}}`
	}
	for _, c := range []struct {
		old, now, want string
		input, output  bool // whether it breaks each
	}{
		{`{"type":"number"}`, `{"type":"integer"}`, "was number, and is now integer", true, false},
		{`{"type":"integer"}`, `{"type":"number"}`, "a: its type", false, true},
		{`{"$ref":"#/$defs/n"}`, `{"type":"integer"}`, "[]", false, false},
		{`{"$ref":"#/$defs/tree"}`, `{"allOf":[{"$ref":"#/$defs/tree"}]}`, "[]", false, false},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"type":["null","string"]}`, "[]", false, false},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"type":"string"}`, "string|null", true, false},
		{`{"enum":["x","y"]}`, `{"enum":["x"]}`, `no longer be "y"`, true, false},
		{`{"enum":["x"]}`, `{"enum":["x","y"]}`, `also be "y"`, false, false},
		{`{"type":"string"}`, `{"type":"string","enum":["x"]}`, "limited", true, false},
		{`{"items":{"properties":{"b":{}}}}`, `{"items":{"properties":{}}}`, "a[].b: removed", true, true},
		{`{"properties":{"b":{}}}`, `{"properties":{"b":{}},"required":["b"]}`, "a.b: it is now required", true, false},
		{`{"maximum":9}`, `{"maximum":5}`, "maximum was 9", true, false},
		{`{"description":"x"}`, `{"description":"y"}`, "description", false, false},
	} {
		input := CompareInput(wrap(c.old), wrap(c.now))
		output := CompareOutput(wrap(c.old), wrap(c.now))
		if !strings.Contains(fmt.Sprint(input), c.want) || countBreaks(input) > 0 != c.input || countBreaks(output) > 0 != c.output {
			t.Errorf("%s to %s gave %#v and %#v", c.old, c.now, input, output)
		}
	}
}

func TestFromText(t *testing.T) {
	for _, c := range [][3]string{
		{`{"type":"string"}`, "01234", `"01234"`},
		{`{}`, "3", `"3"`},
		{`{"anyOf":[{"type":"integer"},{"type":"null"}]}`, "9007199254740993", "9007199254740993"},
		{`{"type":"integer"}`, "1.5", ""},
		{`{"type":"boolean"}`, "True", "true"},
		{`{"type":"array","items":{"type":"integer"}}`, "3", "[3]"},
		{`{"type":"array","items":{"type":"integer"}}`, "x", ""},
		{`{"type":"array"}`, `["a"]`, `["a"]`},
		{`{"enum":["auto",1]}`, "1", "1"},
	} {
		got, err := FromText([]byte(`{"properties":{"a":`+c[0]+`}}`), "a", c[1])
		if string(got) != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%v gave %s, %v", c, got, err)
		}
	}
}
