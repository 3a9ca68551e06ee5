package schema

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCompactKeepsWhatACallNeeds(t *testing.T) {
	const nullable = `{"anyOf":[{"type":"string"},{"type":"null"}]}`
	for _, c := range []struct{ name, schema, want string }{
		{
			"parameters named as keywords",
			`{"title":"T","properties":{"title":{"type":"string","description":"d","maxLength":9}},` +
				`"required":["title"]}`,
			`{"properties":{"title":{"type":"string"}},"required":["title"]}`,
		},
		{
			"choices are data",
			`{"properties":{"a":{"enum":[{"title":1}],"default":1}},"additionalProperties":false}`,
			`{"properties":{"a":{"enum":[{"title":1}]}}}`,
		},
		{
			"nested shapes and references",
			`{"properties":{"a":{"items":{"$ref":"#/$defs/A","title":"x"}}},` +
				`"$defs":{"A":{"oneOf":[{"title":"y"}]},"B":{}}}`,
			`{"properties":{"a":{"items":{"$ref":"#/$defs/A"}}},"$defs":{"A":{"oneOf":[{}]}}}`,
		},
		{
			"only a required parameter needs null",
			`{"properties":{"a":` + nullable + `,"b":` + nullable + `},"required":["b"]}`,
			`{"properties":{"a":{"type":"string"},"b":` + nullable + `},"required":["b"]}`,
		},
		{"into a branch", `{"properties":{"a":` + nullable + `,"b":{"$ref":"#/properties/a/anyOf/0"}}}`, ""},
		{"odd values", `{"properties":7,"items":true,"$defs":{"A":{}},"$ref":"#/$defs/A"}`, ""},
		{"no object", `true`, ""},
	} {
		if c.want == "" {
			c.want = c.schema
		}
		if got := string(Compact([]byte(c.schema))); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
	deep := strings.Repeat(`{"items":`, 1000) + "{}" + strings.Repeat("}", 1000)
	if got := Compact([]byte(deep)); !json.Valid(got) || len(got) != len(deep) {
		t.Errorf("a deep schema became %d bytes", len(got))
	}
}
