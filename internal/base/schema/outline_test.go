package schema

import (
	"strings"
	"testing"
)

func TestOutlineKeepsOnlyTheTypeOfALargeParameter(t *testing.T) {
	choices := func(count int) string { return `{"enum":[` + strings.Repeat(`"choice",`, count) + `"last"]}` }
	rows := `{"type":"array","items":{"properties":{"kind":` + choices(60) + `}}}`
	for _, c := range []struct{ name, schema, want string }{
		{"a short list", `{"properties":{"a":` + choices(3) + `}}`, ""},
		{
			"a required parameter may be larger",
			`{"properties":{"a":` + choices(20) + `,"b":` + choices(20) + `},"required":["b"]}`,
			`{"properties":{"a":{"type":"string"},"b":` + choices(20) + `},"required":["b"]}`,
		},
		{
			"a list keeps the type of its items",
			`{"properties":{"a":` + rows + `},"required":["a"]}`,
			`{"properties":{"a":{"type":"array","items":{"type":"object"}}},"required":["a"]}`,
		},
		{
			"a definition goes with its last reference",
			`{"properties":{"a":{"anyOf":[{"type":"null"},{"$ref":"#/$defs/A"}]}},"$defs":{"A":` + choices(20) + `}}`,
			`{"properties":{"a":{"type":"string"}}}`,
		},
		{
			"a small definition stays, whatever is beside it",
			`{"properties":{"a":{"$ref":"#/$defs/A"},"b":` + choices(60) + `},"$defs":{"A":` + choices(3) + `}}`,
			`{"properties":{"a":{"$ref":"#/$defs/A"},"b":{"type":"string"}},"$defs":{"A":` + choices(3) + `}}`,
		},
		{"a cycle", `{"properties":{"a":{"$ref":"#/$defs/A"}},"$defs":{"A":{"items":{"$ref":"#/$defs/A"}}}}`, ""},
		{"a shared part", `{"properties":{"a":` + rows + `,"b":{"$ref":"#/properties/a/items"}}}`, ""},
		{
			"a union keeps each type",
			`{"properties":{"a":{"anyOf":[` + choices(20) + `,{"type":["integer","string"]}]}}}`,
			`{"properties":{"a":{"anyOf":[{"type":"string"},{"type":"integer"}]}}}`,
		},
		{"nothing is required", `{"properties":{},"required":[]}`, `{"properties":{}}`},
		{"a list of no shape", `{"properties":{"a":{"type":"array","x":"` + strings.Repeat("x", 99) + `"}}}`,
			`{"properties":{"a":{"type":"array","items":{}}}}`},
		{"properties as a list", `{"properties":[` + choices(60) + `]}`, ""},
		{"no object", `true`, ""},
	} {
		if c.want == "" {
			c.want = c.schema
		}
		if got := string(Outline([]byte(c.schema))); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}
