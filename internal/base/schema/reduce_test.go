package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
)

// object is a schema whose one property is a, with more keywords if given.
func object(a string, more ...string) string {
	return strings.Join(append([]string{`{"type":"object","properties":{"a":` + a + "}"}, more...), ",") + "}"
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestReduce(t *testing.T) {
	const defs = `"$defs":{"N":{"type":"integer","description":"Far."},"Tree":{"properties":{"a":{"$ref":"#/$defs/Tree"}}}}`
	for schema, want := range map[string]string{
		`{"type":["null","integer"],"minimum":1,"enum":[1]}`:                     `{"type":"integer"}`,
		`{"description":"Near.","anyOf":[{"type":"null"},{"$ref":"#/$defs/N"}]}`: `{"type":"integer","description":"Near."}`,
		`{"oneOf":[{"const":"x"},{"enum":["y","x",null]}]}`:                      `{"type":"string","enum":["x","y"]}`,
		`{"anyOf":[{"enum":["x"]},{"type":"string"}]}`:                           `{"type":"string"}`,
		`{"enum":[1,2]}`:          `{"type":"number"}`,
		`true`:                    `{"type":"string"}`,
		`{"type":"array"}`:        `{"type":"array","items":{"type":"string"}}`,
		`{"$ref":"#/$defs/Tree"}`: object(`{"type":"object"}`),
		`{"allOf":[{"properties":{"a":{}}},{"required":["a","gone"]}]}`: object(`{"type":"string"}`, `"required":["a"]`),
	} {
		equal(t, Reduce(Repair([]byte(object(schema, defs)))), object(want))
	}
}

// hostileSchemas are of about n parts each.
func hostileSchemas(n int) map[string]string {
	repeat := func(n int, format string) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = strings.NewReplacer("THIS", fmt.Sprint(i), "NEXT", fmt.Sprint(i+1)).Replace(format)
		}
		return strings.Join(parts, ",")
	}
	const next, start = `{"$ref":"#/$defs/NEXT"}`, `{"$ref":"#/$defs/0"}`
	many := `{"properties":{"a":` + start + "," + repeat(n, `"pTHIS":`+start) + `},"$defs":{`
	return map[string]string{
		"doubling":         object(start, `"$defs":{`+repeat(n, `"THIS":{"properties":{"a":`+next+`,"b":`+next+`,"c":`+next+`,"d":`+next+"}}")+"}"),
		"chain of choices": many + repeat(n, `"THIS":{"anyOf":[`+next+","+next+"]}") + "}}",
		"a large target":   many + `"0":{"description":"` + strings.Repeat("x", 20*n) + `","enum":[` + repeat(n, `"vTHIS"`) + "]}}}",
		"self reference":   `{"anyOf":[` + repeat(n, `{"$ref":"#"}`) + `],"properties":{"a":{"$ref":"#"}}}`,
		"many variants":    `{"oneOf":[` + repeat(n, `{"properties":{"a":{"const":THIS},"pTHIS":{}},"required":["pTHIS"]}`) + "]}",
		"deep":             strings.Repeat(`{"properties":{"a":`, 4000) + "{}" + strings.Repeat("}}", 4000),
	}
}

func TestHostileSchemasStaySmall(t *testing.T) {
	for name, schema := range hostileSchemas(1000) {
		t.Run(name, func(t *testing.T) {
			repaired := Repair([]byte(schema))
			for _, result := range []string{repaired, Reduce(repaired)} {
				if !json.Valid([]byte(result)) || len(result) > 2*(len(schema)+maxExpansion) {
					t.Errorf("%d bytes became %d: %.200s", len(schema), len(result), result)
				}
			}
			args, _ := RepairArguments([]byte(strings.Repeat(`{"a":`, 100)+`"{}"`+strings.Repeat("}", 100)), []byte(schema))
			equal(t, rawjson.IsObject(string(args)) && len(Signature("f", []byte(schema))) < 10*len(schema)+10_000, true)
		})
	}
}

func BenchmarkHostileSchemas(b *testing.B) {
	for name, schema := range hostileSchemas(20_000) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(schema)))
			b.ReportAllocs()
			for b.Loop() {
				Reduce(Repair([]byte(schema)))
			}
		})
	}
}
