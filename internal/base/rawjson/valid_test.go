package rawjson

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzValid(f *testing.F) {
	deep := strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001)
	for _, seed := range []string{"", `{"a":[1,-0.5e3,null]} `, `[1,]`, `[01]`, `[NaN]`, `"\u12"`, "\"\n\"", "{}{}", deep} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if Valid(data) != json.Valid(data) {
			t.Errorf("%.80q: got %v", data, Valid(data))
		}
	})
}
