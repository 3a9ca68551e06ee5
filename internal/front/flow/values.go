package flow

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

var errTooLarge = fmt.Errorf("a value is over the limit of %d MiB", maxValue>>20)

// values carries JSON into expressions and back for one run. An integer is an int or, past that, a json.Number.
type values struct {
	began time.Time // what now() gives, so that a resumed run works out the same values
	// objects keeps the key order that a map loses, by the map's address. The library can work only on plain maps.
	objects sync.Map
}

type objectNotes struct {
	keys []string
	raw  string // if it came from JSON
}

// DataOf returns what steps.ID stands for: the structured result, else the text if that is JSON,
// else the text as a string.
func DataOf(result tools.Result) json.RawMessage {
	if result.Structured != nil {
		return result.Structured
	}
	if json.Valid([]byte(result.Text)) {
		return rawjson.Compact(result.Text)
	}
	return rawjson.Encode(result.Text)
}

func (v *values) decode(raw json.RawMessage) any { return v.convert(gjson.ParseBytes(raw)) }

func (v *values) convert(from gjson.Result) any {
	switch {
	case from.IsArray():
		list := []any{}
		for _, item := range from.Array() {
			list = append(list, v.convert(item))
		}
		return list
	case from.IsObject():
		var flat []any
		from.ForEach(func(key, value gjson.Result) bool {
			flat = append(flat, key.Str, v.convert(value))
			return true
		})
		return v.object(flat, from.Raw)
	case from.Type != gjson.Number:
		return from.Value()
	case strings.ContainsAny(from.Raw, ".eE") && !math.IsInf(from.Num, 0):
		return from.Num
	}
	return integer(from.Raw)
}

func integer(digits string) any {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return json.Number(digits)
}

// object makes a map of keys and values in turn, and remembers their order.
func (v *values) object(flat []any, raw string) map[string]any {
	object := make(map[string]any, len(flat)/2)
	notes := objectNotes{raw: raw}
	for pair := range slices.Chunk(flat, 2) {
		key := fmt.Sprint(pair[0])
		if _, seen := object[key]; !seen {
			notes.keys = append(notes.keys, key)
		}
		object[key] = pair[1]
	}
	v.objects.Store(reflect.ValueOf(object).UnsafePointer(), notes)
	return object
}

func (v *values) notes(object reflect.Value) objectNotes {
	stored, _ := v.objects.Load(object.UnsafePointer())
	notes, _ := stored.(objectNotes)
	return notes
}

// keys returns a map's keys in the order that they were written or, if the library made it, sorted.
func (v *values) keys(object reflect.Value) []reflect.Value {
	var keys []reflect.Value
	for _, key := range v.notes(object).keys {
		keys = append(keys, reflect.ValueOf(key))
	}
	if keys == nil {
		keys = object.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return keys
}

// encode appends value to out as JSON.
func (v *values) encode(out []byte, value any) (_ json.RawMessage, err error) {
	if len(out) > maxValue {
		return nil, errTooLarge
	}
	switch of := reflect.ValueOf(value); of.Kind() {
	case reflect.String:
		return append(out, rawjson.Encode(value)...), nil
	case reflect.Slice, reflect.Array:
		out = append(out, '[')
		for i := range of.Len() {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = v.encode(out, of.Index(i).Interface())
			if err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case reflect.Map:
		if raw := v.notes(of).raw; raw != "" {
			return append(out, raw...), nil
		}
		out = append(out, '{')
		for i, key := range v.keys(of) {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(append(out, rawjson.Encode(fmt.Sprint(key))...), ':')
			out, err = v.encode(out, of.MapIndex(key).Interface())
			if err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	}
	raw, err := json.Marshal(value)
	return append(out, raw...), err
}

// text returns value as it reads inside a string: a string itself, and anything else as JSON.
func (v *values) text(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	raw, err := v.encode(nil, value)
	return textOf(raw), err
}

func textOf(raw json.RawMessage) string { return rawjson.Text(gjson.ParseBytes(raw)) }
