// Package form puts a server's form to a user who answers one line at a time.
package form

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/tools"
)

var changeAnswer = ask.Choice{Key: "c", Label: "change"}

// A formField is one property of a form's schema, and the user's answer to it.
type formField struct {
	name     string
	schema   gjson.Result
	required bool
	answer   string // JSON, or "" if it is left out
}

// Ask returns the user's reply to a form, or to a request to visit a page.
func Ask(ctx context.Context, user ask.Func, form tools.Form) tools.FormReply {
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
		reply, err := fillForm(ctx, user, form)
		if err != nil {
			return tools.FormReply{Action: tools.Cancel}
		}
		return reply
	}
	return tools.FormReply{Action: tools.Decline}
}

// fillForm asks for each field in the server's order, and then lets the user send, change or decline the answers.
func fillForm(ctx context.Context, user ask.Func, form tools.Form) (tools.FormReply, error) {
	fields := formFields(gjson.ParseBytes(form.Schema))
	for _, field := range fields {
		if err := field.ask(ctx, user); err != nil {
			return tools.FormReply{}, err
		}
	}
	for len(fields) > 0 {
		choice, err := user(ctx, ask.Question{
			Text:    listAnswers(form.Server, fields),
			Prompt:  "Send?",
			Choices: []ask.Choice{ask.Yes, changeAnswer, ask.No},
		})
		if err != nil {
			return tools.FormReply{}, err
		}
		if choice == ask.Yes.Key {
			break
		}
		if choice != changeAnswer.Key {
			return tools.FormReply{Action: tools.Decline}, nil
		}
		if err := changeField(ctx, user, fields); err != nil {
			return tools.FormReply{}, err
		}
	}
	var content rawjson.Object
	for _, field := range fields {
		if field.answer != "" {
			content.Set(field.name, field.answer)
		}
	}
	return tools.FormReply{Action: tools.Accept, Fields: json.RawMessage(content.String())}, nil
}

func formFields(form gjson.Result) (fields []*formField) {
	for _, member := range rawjson.Members(form.Get("properties")) {
		isThis := func(name gjson.Result) bool { return name.Str == member.Key }
		fields = append(fields, &formField{
			name:     member.Key,
			schema:   gjson.Parse(member.Raw),
			required: slices.ContainsFunc(form.Get("required").Array(), isThis),
		})
	}
	return fields
}

func listAnswers(server string, fields []*formField) string {
	lines := []string{locale.Sprintf("Your answers for %s:", server)}
	for i, field := range fields {
		answer := cmp.Or(field.answer, locale.T("(left out)"))
		lines = append(lines, fmt.Sprintf("%d. %s: %s", i+1, field.title(), answer))
	}
	return strings.Join(lines, "\n")
}

// changeField asks which field, and then for that field again. Any answer but a field's number changes nothing.
func changeField(ctx context.Context, user ask.Func, fields []*formField) error {
	if len(fields) == 1 {
		return fields[0].ask(ctx, user)
	}
	typed, err := user(ctx, ask.Question{Prompt: locale.Sprintf("Which one (1-%d)?", len(fields))})
	if err != nil {
		return err
	}
	number, _ := strconv.Atoi(strings.TrimSpace(typed))
	if number < 1 || number > len(fields) {
		return nil
	}
	return fields[number-1].ask(ctx, user)
}

// title is on one line, so that it cannot pass for another row of the review.
func (f *formField) title() string {
	return strings.Join(strings.Fields(cmp.Or(f.schema.Get("title").Str, f.name)), " ")
}

// ask repeats the question until the answer is valid. An empty answer takes the default, if any.
func (f *formField) ask(ctx context.Context, user ask.Func) error {
	question := ask.Question{Text: f.describe(), Prompt: f.title() + ":"}
	for {
		typed, err := user(ctx, question)
		if err != nil {
			return err
		}
		f.answer, err = f.parse(strings.TrimSpace(typed))
		if err == nil {
			return nil
		}
		question.Text = err.Error()
	}
}

func (f *formField) describe() string {
	kind := cmp.Or(f.schema.Get("format").Str, f.schema.Get("type").Str)
	var labels []string
	for _, choice := range f.choices() {
		labels = append(labels, choice.label())
	}
	choices := strings.Join(labels, ", ")
	switch {
	case choices != "" && f.schema.Get("type").Str == "array":
		kind = locale.Sprintf("any of %s, with commas between", choices)
	case choices != "":
		kind = locale.Sprintf("one of %s", choices)
	case kind == "boolean":
		kind = locale.T("yes or no")
	}
	notes := []string{kind}
	preset := f.schema.Get("default")
	switch {
	case preset.Exists():
		notes = append(notes, locale.Sprintf("default %s", preset.Raw))
	case !f.required:
		notes = append(notes, locale.T("optional"))
	}
	return strings.TrimSpace(f.schema.Get("description").Str + " (" + strings.Join(notes, "; ") + ")")
}

type fieldChoice struct{ value, title string }

func (c fieldChoice) label() string {
	if c.title == "" || c.title == c.value {
		return c.value
	}
	return c.value + " = " + c.title
}

func (f *formField) choices() (choices []fieldChoice) {
	item := f.schema
	if item.Get("type").Str == "array" {
		item = item.Get("items")
	}
	for i, value := range item.Get("enum").Array() {
		choices = append(choices, fieldChoice{value.String(), item.Get("enumNames." + strconv.Itoa(i)).Str})
	}
	for _, option := range slices.Concat(item.Get("oneOf").Array(), item.Get("anyOf").Array()) {
		if value := option.Get("const"); value.Exists() {
			choices = append(choices, fieldChoice{value.String(), option.Get("title").Str})
		}
	}
	return choices
}

// chosen returns the value of the choice whose title was typed, or else typed itself.
func (f *formField) chosen(typed string) string {
	value := typed
	for _, choice := range slices.Backward(f.choices()) {
		if choice.value == typed {
			return typed
		}
		if choice.title != "" && strings.EqualFold(choice.title, typed) {
			value = choice.value
		}
	}
	return value
}

// parse returns typed as JSON of the field's type, or "" for a field left out.
func (f *formField) parse(typed string) (string, error) {
	preset := f.schema.Get("default")
	if typed == "" && f.required && !preset.Exists() {
		return "", errors.New("this one is required; Ctrl-C cancels")
	}
	if typed == "" {
		return preset.Raw, nil
	}
	value := f.encode(f.chosen(typed))
	compiled, err := schema.Compile(json.RawMessage(f.schema.Raw))
	if err != nil {
		return value, nil // the server has the last word
	}
	return value, compiled.Validate(json.RawMessage(value))
}

func (f *formField) encode(typed string) string {
	kind := f.schema.Get("type").Str
	switch {
	case kind == "boolean" && slices.Contains([]string{"y", "yes", "true"}, strings.ToLower(typed)):
		return "true"
	case kind == "boolean" && slices.Contains([]string{"n", "no", "false"}, strings.ToLower(typed)):
		return "false"
	case (kind == "number" || kind == "integer") && json.Valid([]byte(typed)):
		return typed
	case kind == "array":
		var items []string
		for item := range strings.SplitSeq(typed, ",") {
			items = append(items, f.chosen(strings.TrimSpace(item)))
		}
		return string(rawjson.Encode(items))
	}
	return string(rawjson.Encode(typed))
}
