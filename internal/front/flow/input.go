package flow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

var inputTypes = []string{"string", "integer", "number", "boolean", "array", "object"}

var typeExamples = map[string]string{
	"integer": "3", "number": "2.5", "boolean": "true", "array": `["a", "b"]`, "object": `{"a": 1}`,
}

type input struct {
	name, typ, description string
	fallback               json.RawMessage // nil if it must be given
	secret                 bool
}

func (f *Flow) input(name string) *input {
	if i := slices.IndexFunc(f.inputs, func(in *input) bool { return in.name == name }); i >= 0 {
		return f.inputs[i]
	}
	return nil
}

func (in *input) takes(raw []byte) bool {
	given := rawjson.TypeOf(gjson.ParseBytes(raw))
	return json.Valid(raw) && (given == in.typ || given == "integer" && in.typ == "number")
}

func (in *input) read(text string) (json.RawMessage, error) {
	if in.typ == "string" {
		return rawjson.Encode(text), nil
	}
	if in.takes([]byte(text)) {
		return rawjson.Compact(text), nil
	}
	if in.secret {
		text = "what was given"
	}
	shown := cmp.Or(textutil.Brief(text, 60), "nothing")
	err := fmt.Errorf("the input %s takes the type %s, and %s is not of it", in.name, in.typ, shown)
	return nil, fault.Usage(err, "write it as JSON, like "+typeExamples[in.typ])
}

// Inputs are values by name, as JSON.
type Inputs map[string]json.RawMessage

// Given reads the words of --input, each NAME=VALUE.
func (f *Flow) Given(words []string) (Inputs, error) {
	given := Inputs{}
	for _, word := range words {
		name, text, found := strings.Cut(word, "=")
		in := f.input(name)
		if !found {
			err := fmt.Errorf("--input %s has no value", textutil.Brief(name, 60))
			return nil, fault.Usage(err, "write it as NAME=VALUE")
		}
		if in == nil {
			var names []string
			for _, in := range f.inputs {
				names = append(names, in.name)
			}
			hint := "it takes " + cmp.Or(strings.Join(names, ", "), "none")
			return nil, fault.Usage(fmt.Errorf("the flow has no input called %s", name), hint)
		}
		var err error
		given[name], err = in.read(text)
		if err != nil {
			return nil, err
		}
	}
	return given, nil
}

// Complete adds the defaults to inputs. If there is an ask, it is asked for what has none.
func (f *Flow) Complete(inputs Inputs, ask func(name, description string, secret bool) (string, error)) error {
	for _, in := range f.inputs {
		switch {
		case inputs[in.name] != nil:
		case in.fallback != nil:
			inputs[in.name] = in.fallback
		case ask == nil:
			return fault.Usage(fmt.Errorf("the input %s has no value", in.name), "give --input "+in.name+"=VALUE")
		default:
			text, err := ask(in.name, in.description, in.secret)
			if err != nil {
				return err
			}
			inputs[in.name], err = in.read(text)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Secrets returns the values of the inputs that are marked secret, as text and as JSON writes them.
func (f *Flow) Secrets(inputs Inputs) (secrets []string) {
	for _, in := range f.inputs {
		if in.secret {
			raw := inputs[in.name]
			secrets = append(secrets, gjson.ParseBytes(raw).String(), strings.Trim(string(raw), `"`))
		}
	}
	return secrets
}
