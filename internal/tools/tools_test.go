package tools

import (
	"context"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestDefine(t *testing.T) {
	type args struct {
		ID   int64  `json:"id" jsonschema:"the order"`
		Note string `json:"note,omitempty"`
	}
	echo := Define("echo", "Echoes.", Hints{}, func(_ context.Context, a args) Result { return Data(a) })
	if got := gjson.GetBytes(echo.Schema, "[required,properties.id.description]").Raw; got != `[["id"],"the order"]` {
		t.Errorf("the schema is %s", echo.Schema)
	}
	for _, c := range []struct {
		args, want string
		failed     bool
	}{
		{`{"id":9007199254740993,"note":"<"}`, `{"id":9007199254740993,"note":"<"}`, false},
		{`{"id":1,"note":null}`, `{"id":1}`, false},
		{`{"id":null}`, `"id"`, true},
		{`{"id":"1"}`, "integer", true},
		{`{"id":1,"other":1}`, "other", true},
	} {
		if got := echo.Run(t.Context(), Call{Args: []byte(c.args)}); got.Failed != c.failed || !strings.Contains(got.String(), c.want) {
			t.Errorf("%s gave %q, failed %v", c.args, got, got.Failed)
		}
	}
}

func TestMerge(t *testing.T) {
	remote := func(name, own string, hidden bool) *Tool {
		return &Tool{Name: name, OwnName: own, Hidden: hidden, Server: &Server{Name: "s"}}
	}
	for name, c := range map[string]struct {
		remote           []*Tool
		strict           bool
		visible, warning string
	}{
		"no clash":        {[]*Tool{remote("put", "put", false)}, false, "get@local put@mcp:s", ""},
		"MCP wins":        {[]*Tool{remote("get", "get", false)}, false, "get@mcp:s", "get from s replaces"},
		"behind a prefix": {[]*Tool{remote("s__get", "get", false)}, false, "s__get@mcp:s", "get from s replaces"},
		"strict":          {[]*Tool{remote("s__get", "get", false)}, true, "get@local", "get from s is skipped"},
		"hidden loses":    {[]*Tool{remote("get", "get", true), remote("put", "put", true)}, false, "get@local", ""},
		"name taken":      {[]*Tool{remote("put", "put", false), remote("put", "put", false)}, false, "get@local put@mcp:s", "the name is taken"},
	} {
		t.Run(name, func(t *testing.T) {
			table, warnings := Merge([]*Tool{{Name: "get", OwnName: "get"}}, c.remote, c.strict)
			var visible []string
			for _, tool := range table.Visible {
				visible = append(visible, tool.Name+"@"+table.Get(tool.Name).Origin())
			}
			warned := strings.Join(warnings, "\n")
			if strings.Join(visible, " ") != c.visible || !strings.Contains(warned, c.warning) || (warned == "") != (c.warning == "") {
				t.Errorf("got %v with the warnings %q", visible, warnings)
			}
		})
	}
	if table, _ := Merge(nil, []*Tool{remote("put", "put", true)}, false); table.Get("put") == nil {
		t.Error("a hidden tool cannot say why it is hidden")
	}
}

func TestMatches(t *testing.T) {
	tool := &Tool{Name: "repo/read", OwnName: "repo/read", Server: &Server{Name: "git"}}
	for glob, want := range map[string]bool{"*": true, "repo*": true, "git__*": true, "repo/read": true, "read": false, "web__*": false, "[": false} {
		if tool.Matches(glob) != want {
			t.Errorf("Matches(%q) is not %v", glob, want)
		}
	}
}
