// Command conformance is the client that the official MCP conformance suite runs. It uses all that
// the server at its one argument offers, through the bridge, and plays a user who agrees to everything.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: conformance URL (scripts/conformance.sh runs it)")
		os.Exit(2)
	}
	given := gjson.Parse(os.Getenv("MCP_CONFORMANCE_CONTEXT"))
	if err := run(os.Args[1], os.Getenv("MCP_CONFORMANCE_SCENARIO"), given); err != nil {
		fmt.Fprintln(os.Stderr, "error:", fault.Explain(err))
		os.Exit(1)
	}
}

// run gets from given what a user would know beforehand: a client id, or the calls to make.
func run(url, scenario string, given gjson.Result) error {
	home, err := os.MkdirTemp("", "conformance")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	bridge := mcpbridge.New(&mcpbridge.Options{
		Version: "conformance", Events: trace.JSON(os.Stderr), Ask: agree, Browse: visit, LoginOnDemand: true,
		CacheDir: home, MediaDir: home, TokenDir: home, Roots: []string{home},
	})
	defer bridge.Close()
	spec := serverspec.Spec{URL: url}
	spec.OAuth.ClientID = given.Get("client_id").Str
	spec.OAuth.ClientSecret = given.Get("client_secret").Str
	if scenario == "auth/basic-cimd" {
		// Fixed by the suite, and never fetched.
		spec.OAuth.ClientID = "https://conformance-test.local/client-metadata.json"
	}
	var failure error
	bridge.Start([]serverspec.Spec{spec}, func(_ *mcpbridge.Server, err error) { failure = err })
	listings, err := bridge.Listings(context.Background())
	if err := errors.Join(failure, err); err != nil {
		return err
	}
	return use(context.Background(), listings[0], given.Get("toolCalls"))
}

func use(ctx context.Context, listing *mcpbridge.Listing, calls gjson.Result) error {
	caller := &tools.Caller{Events: trace.JSON(os.Stderr), Ask: agree}
	var failures []error
	for _, tool := range listing.Tools {
		if tool.Definition == nil { // the bridge's own, for resources
			continue
		}
		args := json.RawMessage(calls.Get(fmt.Sprintf("#(name==%q).arguments", tool.OwnName)).Raw)
		if len(args) == 0 {
			args = sampleArguments(gjson.ParseBytes(tool.Schema), listing.Tools[0].Schema)
		}
		if result := tool.Run(ctx, tools.Call{Args: args, Caller: caller}); result.Failed {
			failures = append(failures, fmt.Errorf("%s: %s", tool.Name, result))
		}
	}
	for _, resource := range listing.Resources {
		_, err := listing.Server.Read(ctx, caller, resource.URI)
		failures = append(failures, err)
	}
	for _, prompt := range listing.Prompts {
		_, err := listing.Server.Prompt(ctx, caller, prompt.Name, nil)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// sampleArguments gives each required argument a value of its type. The suite's one
// argument that is an object wants the first tool's schema, to see what is left of it.
func sampleArguments(schema gjson.Result, object json.RawMessage) json.RawMessage {
	samples := map[string]string{
		"string": `"text"`, "number": "2", "integer": "2", "boolean": "true", "object": string(object),
	}
	var args rawjson.Object
	for _, name := range schema.Get("required").Array() {
		if sample, ok := samples[rawjson.Members(schema.Get("properties")).Get(name.Str).Get("type").Str]; ok {
			args.Set(name.Str, sample)
		}
	}
	return json.RawMessage(args.String())
}

// agree says yes, takes a field's default where it has one, and leaves a login to the browser.
func agree(ctx context.Context, question ask.Question) (string, error) {
	switch {
	case question.Choices != nil:
		return ask.Yes.Key, nil
	case strings.Contains(question.Text, "paste"):
		<-ctx.Done()
		return "", ctx.Err()
	case strings.Contains(question.Text, "is required"):
		return "yes", nil
	}
	return "", nil
}

// visit is the browser. The suite's login pages redirect to the callback at once.
func visit(page string) error {
	response, err := http.Get(page)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
