package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"agentchat/internal/rawjson"
)

// Define makes a local Tool whose schema comes from its argument struct A: a field is required unless
// it is omitempty, and its jsonschema tag describes it. Arguments are validated before run sees them.
func Define[A any](name, description string, hints Hints, run func(context.Context, A) Result) *Tool {
	return DefineWithCaller(name, description, hints, func(ctx context.Context, _ *Caller, args A) Result {
		return run(ctx, args)
	})
}

// DefineWithCaller is Define for a tool that needs the conversation which called it.
func DefineWithCaller[A any](
	name, description string, hints Hints, run func(context.Context, *Caller, A) Result,
) *Tool {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err) // A is not a plain struct, which any test shows
	}
	resolve := sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) })
	decode := func(raw json.RawMessage, args *A) error {
		resolved, err := resolve()
		if err != nil {
			return err
		}
		// Models often send null for an argument that they mean to leave out.
		given := slices.DeleteFunc(rawjson.Members(gjson.ParseBytes(raw)), func(m rawjson.Member) bool { return m.Raw == "null" }).String()
		if err := resolved.Validate(gjson.Parse(given).Value()); err != nil {
			return err
		}
		return json.Unmarshal([]byte(given), args)
	}
	return &Tool{
		Name: name, OwnName: name, Description: description, Schema: rawjson.Encode(schema), Hints: hints,
		Run: func(ctx context.Context, call Call) Result {
			var args A
			if err := decode(call.Args, &args); err != nil {
				return Failf("invalid arguments for %s: %s", name, strings.TrimPrefix(err.Error(), "validating root: "))
			}
			return run(ctx, call.Caller, args)
		},
	}
}
