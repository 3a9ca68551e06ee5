package schema

import (
	"cmp"
	"testing"
)

func TestTrimDropsOnlyUnusedDefinitions(t *testing.T) {
	for _, c := range []struct{ name, schema, want string }{
		{"none used", `{"type":"object","$defs":{"A":{"$ref":"#/$defs/B"},"B":{"$ref":"#/$defs/A"}}}`, `{"type":"object"}`},
		{"a chain, with its order and integers",
			`{"$defs":{"C":{"maximum":9007199254740993},"X":{},"A":{"items":{"$ref":"#/$defs/C"}}},"properties":{"a":{"$ref":"#/$defs/A"}}}`,
			`{"$defs":{"C":{"maximum":9007199254740993},"A":{"items":{"$ref":"#/$defs/C"}}},"properties":{"a":{"$ref":"#/$defs/A"}}}`},
		{"a cycle", `{"$ref":"#/definitions/A","definitions":{"A":{"items":{"$ref":"#/definitions/A"}}}}`, ""},
		{"a part of one", `{"properties":{"a":{"$ref":"#/$defs/A/items"}},"$defs":{"A":{"items":{}}}}`, ""},
		{"an escaped name", `{"properties":{"a":{"$ref":"#\/%24defs/a~1b%20c"}},"$defs":{"a/b c":true}}`, ""},
		{"an escaped slash", `{"$ref":"#/$defs%2FA","$defs":{"A":{}}}`, ""},
		{"an anchor", `{"$ref":"#A","$defs":{"B":{"$anchor":"A"}}}`, ""},
		{"an id", `{"$ref":"A","$defs":{"B":{"items":{"$id":"A"}}}}`, ""},
		{"a parameter of that name", `{"properties":{"definitions":{"type":"string"}}}`, ""},
	} {
		if got, want := string(Trim([]byte(c.schema))), cmp.Or(c.want, c.schema); got != want {
			t.Errorf("%s: got %s, want %s", c.name, got, want)
		}
	}
}
