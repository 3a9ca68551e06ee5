// Package rawjson edits JSON without decoding it, so that key order and large integers survive.
// Its functions expect valid JSON.
package rawjson

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// Encode is json.Marshal without the HTML escapes, which cost a model tokens.
// It is for values that always encode, and panics on any other.
func Encode(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Compact returns raw without its insignificant space. It does not check that raw is valid.
func Compact(raw string) json.RawMessage {
	return pretty.UglyInPlace([]byte(raw))
}

// Indent returns raw laid out for a person.
func Indent(raw []byte) string {
	var out bytes.Buffer
	if json.Indent(&out, raw, "", "  ") != nil {
		return string(raw)
	}
	return out.String()
}

// Decode returns raw as Go values, with numbers as json.Number. It returns nil for anything but one JSON value.
func Decode(raw []byte) any {
	if !Valid(raw) {
		return nil
	}
	var v any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // valid, as checked above
	return v
}

// IsObject reports whether text is a valid JSON object.
func IsObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && Valid([]byte(text))
}

// An Object is a JSON object whose members keep their order.
type Object []Member

// A Member is a key and its value as JSON text.
type Member struct{ Key, Raw string }

// Members returns the members of v, or none if v is not an object.
func Members(v gjson.Result) Object {
	var object Object
	if v.IsObject() {
		v.ForEach(func(key, value gjson.Result) bool {
			object = append(object, Member{key.Str, value.Raw})
			return true
		})
	}
	return object
}

// Get returns the value at key. Unlike a gjson path, key is taken literally.
func (o Object) Get(key string) gjson.Result {
	if i := o.index(key); i >= 0 {
		return gjson.Parse(o[i].Raw)
	}
	return gjson.Result{}
}

// Set replaces the value at key, or appends it.
func (o *Object) Set(key, raw string) {
	if i := o.index(key); i >= 0 {
		(*o)[i].Raw = raw
	} else {
		*o = append(*o, Member{key, raw})
	}
}

// Delete removes keys.
func (o *Object) Delete(keys ...string) {
	*o = slices.DeleteFunc(*o, func(m Member) bool { return slices.Contains(keys, m.Key) })
}

func (o Object) index(key string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Key == key })
}

func (o Object) String() string {
	size := len("{}")
	for _, m := range o {
		size += len(m.Key) + len(`"":,`) + len(m.Raw)
	}
	var out strings.Builder
	out.Grow(size)
	out.WriteByte('{')
	for i, m := range o {
		if i > 0 {
			out.WriteByte(',')
		}
		writeKey(&out, m.Key)
		out.WriteByte(':')
		out.WriteString(m.Raw)
	}
	out.WriteByte('}')
	return out.String()
}

// writeKey spares the usual key an encoder of its own.
func writeKey(out *strings.Builder, key string) {
	mayNeedEscape := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
	if strings.ContainsFunc(key, mayNeedEscape) {
		out.Write(Encode(key))
		return
	}
	out.WriteByte('"')
	out.WriteString(key)
	out.WriteByte('"')
}

// MapText passes every key, string and number of raw through change. One that comes back
// different is written as a string; everything else stays byte for byte.
func MapText(raw string, change func(string) string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(raw); {
		if c := raw[i]; c != '"' && c != '-' && (c < '0' || c > '9') {
			i++
			continue
		}
		literal := gjson.Parse(raw[i:])
		text := literal.Str
		if literal.Type == gjson.Number {
			text = literal.Raw
		}
		if changed := change(text); changed != text {
			out.WriteString(raw[copied:i])
			out.Write(Encode(changed))
			copied = i + len(literal.Raw)
		}
		i += max(1, len(literal.Raw))
	}
	if copied == 0 {
		return raw
	}
	return out.String() + raw[copied:]
}

// IsJSON reports whether text is a valid JSON object, array or string.
func IsJSON(text string) bool {
	trimmed := strings.TrimSpace(text)
	return trimmed != "" && strings.ContainsAny(trimmed[:1], `{["`) && Valid([]byte(text))
}

// MapItems returns a list of the JSON that change gives for each item of list, leaving out any "".
func MapItems(list gjson.Result, change func(gjson.Result) string) string {
	var items []string
	for _, item := range list.Array() {
		if changed := change(item); changed != "" {
			items = append(items, changed)
		}
	}
	return "[" + strings.Join(items, ",") + "]"
}
