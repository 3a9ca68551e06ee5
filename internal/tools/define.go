package tools

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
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
	return DefineWithCall(name, description, hints, func(ctx context.Context, call Call, args A) Result {
		return run(ctx, call.Caller, args)
	})
}

// DefineWithCall is Define for a tool that needs what the host has set on its call.
func DefineWithCall[A any](name, description string, hints Hints, run func(context.Context, Call, A) Result) *Tool {
	parameters := schema.For[A]()
	compile := sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(parameters) })
	decode := func(raw json.RawMessage, args *A) error {
		compiled, err := compile()
		if err != nil {
			return err
		}
		// Models often send null for an argument that they mean to leave out.
		members := rawjson.Members(gjson.ParseBytes(raw))
		members = slices.DeleteFunc(members, func(m rawjson.Member) bool { return m.Raw == "null" })
		given := json.RawMessage(members.String())
		if err := compiled.Validate(given); err != nil {
			return err
		}
		return json.Unmarshal(given, args)
	}
	return &Tool{
		Name: name, OwnName: name, Description: description, Schema: parameters, Hints: hints,
		Run: func(ctx context.Context, call Call) Result {
			var args A
			if err := decode(call.Args, &args); err != nil {
				return Failf("invalid arguments for %s: %v", name, err)
			}
			return run(ctx, call, args)
		},
	}
}
