package schema

import (
	"strings"
	"testing"
)

func TestRepairArguments(t *testing.T) {
	deep := `"` + strings.Repeat("[", 10000) + strings.Repeat("]", 10000) + `"`
	for _, c := range []struct{ schema, given, want string }{
		{`{"type":"integer"}`, `" 9007199254740993"`, `9007199254740993`},
		{`{"type":"integer"}`, `"0.5"`, `"0.5"`},
		{`{"type":"integer"}`, `"007"`, `"007"`},
		{`{"type":"integer"}`, `3.0`, `3.0`},
		{`{"type":"number"}`, `"0.5"`, `0.5`},
		{`{"type":"boolean"}`, `"False"`, `false`},
		{`{"type":"boolean"}`, `"yes"`, `"yes"`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"type":"string"}`, `90210`, `"90210"`},
		{`{"type":"string"}`, `"{}"`, `"{}"`},
		{`{"type":["integer","string"]}`, `"3"`, `"3"`},
		{`{"anyOf":[{"type":"integer"},{}]}`, `"3"`, `"3"`},
		{`{}`, `"3"`, `"3"`},
		{`{"type":"object"}`, `"{\"n\": 9007199254740993}"`, `{"n":9007199254740993}`},
		{`{"type":"object"}`, `"{oops"`, `"{oops"`},
		{`{"properties":{}}`, `"{}"`, `{}`},
		{`{"anyOf":[{"$ref":"#/$defs/O"},{"type":"null"}]}`, `"{\"n\":\"1\"}"`, `{"n":1}`},
		{`{"oneOf":[{"properties":{"a":{"type":"object"}}},{"properties":{"a":{"type":"string"}}}]}`, `{"a":"{}"}`, `{"a":"{}"}`},
		{`{"type":"array","items":{"type":"object"}}`, `"[\"{}\"]"`, `[{}]`},
		{`{"type":"array","items":{"type":"string"}}`, `"a.txt"`, `["a.txt"]`},
		{`{"type":"array","items":{"type":"string"}}`, `"a, b"`, `"a, b"`},
		{`{"type":"array"}`, deep, deep},
		{`{"properties":{"a":{"type":"string"},"b":{"type":["string","null"]},"c":{"type":"string"}},"required":["c"]}`,
			`{"a":null,"b":null,"c":null,"d":null}`, `{"b":null,"c":null,"d":null}`},
	} {
		schema := `{"properties":{"v":` + c.schema + `},"$defs":{"O":{"properties":{"n":{"type":"integer"}}}}}`
		got, repairs := RepairArguments([]byte(`{"v":`+c.given+"}"), []byte(schema))
		if string(got) != `{"v":`+c.want+"}" || (repairs == nil) != (c.given == c.want) {
			t.Errorf("%.60s for %s became %.60s by %q", c.given, c.schema, got, repairs)
		}
	}
}

func TestSignature(t *testing.T) {
	for schema, want := range map[string]string{
		`{}`: `f()`,
		`{"properties":{"city":{"type":"string"},"days":{"anyOf":[{"type":"integer"},{"type":"null"}]},"x":{}},"required":["city"]}`:                    `f(city: string, days?: integer, x?: any)`,
		`{"properties":{"tags":{"type":"array","items":{"enum":["a","b"]}},"e":{"items":{"properties":{"old":{"type":"string"}},"required":["old"]}}}}`: `f(tags?: ("a"|"b")[], e?: {old: string}[])`,
		`{"properties":{"next":{"$ref":"#"}}}`: `f(next?: {next?: {next?: {next?: object}}})`,
	} {
		if got := Signature("f", []byte(schema)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
