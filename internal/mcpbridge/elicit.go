package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/ask"
	"agentchat/internal/locale"
	"agentchat/internal/rawjson"
	"agentchat/internal/schema"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Elicit puts a server's form, or the address that it wants visited, to the user.
func (r requestHandler) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionDecline}
	err := r.server.routeQuestion(ctx, func(ctx context.Context, caller tools.Caller) error {
		response = elicit(ctx, caller, r.server.Name(), request.Params)
		return nil
	})
	if errors.Is(err, errAmbiguous) { // no user has declined, and the server may try again
		return nil, err
	}
	return &mcp.ElicitationResult{ElicitationResponse: response}, nil
}

func elicit(
	ctx context.Context, caller tools.Caller, server string, params mcp.ElicitationParams,
) mcp.ElicitationResponse {
	form := tools.Form{Server: server, Message: params.Message}
	if params.Mode == "url" {
		form.URL = params.URL
	} else {
		form.Schema = rawjson.Encode(params.RequestedSchema)
	}
	reply := tools.FormReply{Action: tools.Decline}
	switch {
	case caller.Form != nil:
		reply = caller.Form(ctx, form)
	case caller.Ask != nil:
		reply = askForm(ctx, caller.Ask, form)
	default:
		caller.Events.Sayf(trace.Warning, "declined a question from %s, since nobody is there to answer: %s",
			server, textutil.Brief(params.Message, 200))
	}
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseAction(reply.Action)}
	if reply.Fields != nil && form.Schema != nil {
		response.Content = reply.Fields
	}
	return response
}

// askForm puts a form to a user who answers one line at a time.
func askForm(ctx context.Context, user ask.Func, form tools.Form) tools.FormReply {
	intro := locale.Sprintf("The server %s asks: %s", form.Server, form.Message)
	switch {
	case form.Schema == nil:
		// The address is shown and never opened: the user should see where it leads first.
		target, err := url.Parse(form.URL)
		onWeb := err == nil && (target.Scheme == "https" || target.Scheme == "http")
		if !onWeb {
			break
		}
		intro += "\n" + locale.Sprintf("It wants you to visit a page on %s:\n%s", target.Hostname(), target)
		if user.Confirm(ctx, intro, "Will you open it?") {
			return tools.FormReply{Action: tools.Accept}
		}
	case user.Confirm(ctx, intro, "Answer?"):
		content, err := fillForm(ctx, user, gjson.ParseBytes(form.Schema))
		if err != nil {
			return tools.FormReply{Action: tools.Cancel}
		}
		return tools.FormReply{Action: tools.Accept, Fields: json.RawMessage(content.String())}
	}
	return tools.FormReply{Action: tools.Decline}
}

// showPages tells the user of the pages that a server wants visited before it takes a call, if err says so.
func (s *Server) showPages(caller *tools.Caller, err error) {
	if required, ok := errors.AsType[mcp.URLElicitationRequiredError](err); ok {
		for _, page := range required.Elicitations {
			s.eventsFor(caller).Sayf(trace.Warning, "%s wants you to visit %s first: %s",
				s.Name(), textutil.Visible(page.URL), textutil.Brief(page.Message, 200))
		}
	}
}

// fillForm asks for each field of schema until the answer is valid. An empty answer takes the default, if any.
func fillForm(ctx context.Context, user ask.Func, schema gjson.Result) (content rawjson.Object, _ error) {
	for _, m := range rawjson.Members(schema.Get("properties")) {
		field := gjson.Parse(m.Raw)
		isThis := func(name gjson.Result) bool { return name.Str == m.Key }
		required := slices.ContainsFunc(schema.Get("required").Array(), isThis)
		title := cmp.Or(field.Get("title").Str, m.Key)
		question := ask.Question{Text: describeField(field, required), Prompt: title + ":"}
		for {
			typed, err := user(ctx, question)
			if err != nil {
				return nil, err
			}
			value, err := fieldValue(field, strings.TrimSpace(typed), required)
			if err == nil {
				if value != "" {
					content.Set(m.Key, value)
				}
				break
			}
			question.Text = err.Error()
		}
	}
	return content, nil
}

func describeField(field gjson.Result, required bool) string {
	kind := cmp.Or(field.Get("format").Str, field.Get("type").Str)
	choices := strings.Join(fieldChoices(field), ", ")
	switch {
	case choices != "" && field.Get("type").Str == "array":
		kind = locale.Sprintf("any of %s, with commas between", choices)
	case choices != "":
		kind = locale.Sprintf("one of %s", choices)
	case kind == "boolean":
		kind = locale.T("yes or no")
	}
	notes := []string{kind}
	switch preset := field.Get("default"); {
	case preset.Exists():
		notes = append(notes, locale.Sprintf("default %s", preset.Raw))
	case !required:
		notes = append(notes, locale.T("optional"))
	}
	return strings.TrimSpace(field.Get("description").Str + " (" + strings.Join(notes, "; ") + ")")
}

func fieldChoices(field gjson.Result) (choices []string) {
	for _, path := range []string{"enum", "oneOf.#.const", "items.enum", "items.anyOf.#.const"} {
		for _, choice := range field.Get(path).Array() {
			choices = append(choices, choice.String())
		}
	}
	return choices
}

// fieldValue returns typed as JSON of the field's type, or "" for a field left out.
func fieldValue(field gjson.Result, typed string, required bool) (string, error) {
	value := string(rawjson.Encode(typed))
	switch kind := field.Get("type").Str; {
	case typed == "" && required && !field.Get("default").Exists():
		return "", errors.New("this one is required; Ctrl-C cancels")
	case typed == "":
		return field.Get("default").Raw, nil
	case kind == "boolean" && slices.Contains([]string{"y", "yes", "true", "n", "no", "false"}, strings.ToLower(typed)):
		value = strconv.FormatBool(strings.ContainsAny(typed[:1], "yYtT"))
	case (kind == "number" || kind == "integer") && json.Valid([]byte(typed)):
		value = typed
	case kind == "array":
		value = string(rawjson.Encode(strings.Split(strings.ReplaceAll(typed, ", ", ","), ",")))
	}
	compiled, err := schema.Compile(json.RawMessage(field.Raw))
	if err != nil {
		return value, nil // the server has the last word
	}
	if err := compiled.Validate(json.RawMessage(value)); err != nil {
		return "", err
	}
	return value, nil
}
