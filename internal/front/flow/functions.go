package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"regexp"

	"github.com/expr-lang/expr/vm/runtime"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// What rewrite takes from the library, besides fields and map literals.
var (
	exactOperators = []string{"+", "-", "*", "/", "%", "<", "<=", ">", ">="}
	ownBuiltins    = []string{"keys", "values", "toPairs", "string", "toJSON", "fromJSON", "now"}
)

const maxDigits = 1000 // of an integer in arithmetic

// call runs what rewrite sent here. The library's machine turns a panic into the expression's error.
func (v *values) call(name string, args ...any) (any, error) {
	switch name {
	case "field":
		return v.field(args[0], args[1], args[2].(string), args[3].(bool))
	case "object":
		return v.object(args, ""), nil
	case "now":
		return v.began, nil
	case "string":
		return v.text(args[0])
	case "toJSON":
		raw, err := v.encode(nil, args[0])
		return string(raw), err
	case "fromJSON":
		if text, ok := args[0].(string); ok && json.Valid([]byte(text)) {
			return v.decode(rawjson.Compact(text)), nil
		}
		return nil, errors.New("fromJSON takes a string of valid JSON")
	case "keys", "values", "toPairs":
		return v.members(name, reflect.ValueOf(args[0]))
	case "capture":
		if len(args) != 2 || reflect.TypeOf(args[0]) != reflect.TypeFor[string]() {
			return nil, errors.New("capture takes a text and a pattern")
		}
		return Capture(args[0].(string), fmt.Sprint(args[1]))
	}
	return operate(name, args[0], args[1])
}

// field fails where there is nothing, since a mistyped name would otherwise reach a tool as null.
func (v *values) field(from, key any, path string, optional bool) (any, error) {
	of := reflect.ValueOf(from)
	name, named := key.(string)
	index, numbered := key.(int)
	var has string
	switch {
	case of.Kind() == reflect.Map && key != nil:
		if of.Type().Key().Kind() == reflect.String && !named {
			key = fmt.Sprint(key)
		}
		found := of.MapIndex(reflect.ValueOf(key))
		if found.IsValid() {
			return found.Interface(), nil
		}
		if !optional {
			has = fmt.Sprintf("has the fields %v", v.keys(of))
		}
	case of.Kind() == reflect.Slice || of.Kind() == reflect.Array:
		if numbered && -of.Len() <= index && index < of.Len() {
			return runtime.Fetch(from, index), nil
		}
		has = "is a list of " + textutil.Count(of.Len(), "item")
	default:
		raw, _ := v.encode(nil, from)
		has = "is " + string(raw)
	}
	if optional {
		return nil, nil
	}
	if !named {
		name = fmt.Sprintf("[%v]", key)
	}
	return nil, fmt.Errorf("there is no %s in %s, which %s; ?? gives a fallback", name, path, textutil.Brief(has, 120))
}

func (v *values) members(name string, object reflect.Value) (any, error) {
	if object.Kind() != reflect.Map {
		return nil, errors.New(name + " takes a map")
	}
	list := []any{}
	for _, key := range v.keys(object) {
		value := object.MapIndex(key).Interface()
		switch name {
		case "keys":
			list = append(list, key.Interface())
		case "values":
			list = append(list, value)
		default:
			list = append(list, []any{key.Interface(), value})
		}
	}
	return list, nil
}

// Capture returns what the pattern's last group matches. Expressions have it for servers that answer in prose.
func Capture(text, pattern string) (string, error) {
	search, err := regexp.Compile(pattern)
	if err != nil {
		return "", err
	}
	match := search.FindStringSubmatch(text)
	if match == nil {
		return "", fmt.Errorf("nothing matches in %q", textutil.Brief(text, 100))
	}
	return match[len(match)-1], nil
}

func asBig(value any) (*big.Int, bool) {
	switch value := value.(type) {
	case int:
		return big.NewInt(int64(value)), true
	case json.Number:
		if len(value) <= maxDigits {
			return new(big.Int).SetString(string(value), 10)
		}
	}
	return nil, false
}

// operate keeps integers exact, and leaves other operands to the library.
func operate(operator string, a, b any) (any, error) {
	x, xOK := asBig(a)
	y, yOK := asBig(b)
	if xOK && yOK {
		if y.Sign() == 0 && (operator == "/" || operator == "%") {
			return nil, errors.New("division by zero")
		}
		switch operator {
		case "+":
			return integer(x.Add(x, y).String()), nil
		case "-":
			return integer(x.Sub(x, y).String()), nil
		case "*":
			return integer(x.Mul(x, y).String()), nil
		case "%":
			return integer(x.Rem(x, y).String()), nil
		case "/":
			quotient, rest := new(big.Int).QuoRem(x, y, new(big.Int))
			if rest.Sign() == 0 {
				return integer(quotient.String()), nil
			}
		default:
			a = x.Cmp(y)
			b = 0
		}
	}
	switch operator {
	case "+":
		sum := runtime.Add(a, b)
		if text, _ := sum.(string); len(text) > maxValue {
			return nil, errTooLarge
		}
		return sum, nil
	case "-":
		return runtime.Subtract(a, b), nil
	case "*":
		return runtime.Multiply(a, b), nil
	case "/":
		return runtime.Divide(a, b), nil
	case "%":
		return runtime.Modulo(a, b), nil
	case "<":
		return runtime.Less(a, b), nil
	case "<=":
		return runtime.LessOrEqual(a, b), nil
	case ">":
		return runtime.More(a, b), nil
	}
	return runtime.MoreOrEqual(a, b), nil
}
