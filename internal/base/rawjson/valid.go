package rawjson

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Valid is json.Valid, several times faster on long texts.
func Valid(data []byte) bool {
	const deepest = 10_000 // the limit of encoding/json; gjson has none, and would run out of stack
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > deepest {
		return json.Valid(data)
	}
	return gjson.ValidBytes(data)
}
