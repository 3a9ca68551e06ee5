package flow

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/yamltree"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func TestProblemsHaveLines(t *testing.T) {
	order := &tools.Tool{Name: "order", Schema: []byte(`{"type":"object","required":["n"],"additionalProperties":false,"properties":{
		"n":{"$ref":"#/$defs/n"},"size":{"enum":["S","L"]},"lines":{"items":{"properties":{"n":{"$ref":"#/$defs/n"}}}}},"$defs":{"n":{"type":"integer"}}}`)}
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	const one = "steps:\n- id: a\n  tool: get\n"
	const ordering = "steps:\n- id: a\n  tool: order\n  args:\n"
	for text, want := range map[string]string{
		"":                                    ":1: the file is empty",
		"steps:\n\t- id: a":                   `:2: found character`,
		"- a":                                 ":1: a flow must be a map",
		"name: x":                             ":1: a flow needs steps",
		"version: 2\n" + one:                  ":1: this release reads flows of version 1",
		one + "---\n" + one:                   ":5: a second document",
		one + "  tool: put":                   ":4: ",
		one + "  args: {a: ${{ 1 }}}":         "put quotes around",
		one + "  if: !steps.b.x":              "put quotes around",
		one + "  neds: [b]":                   ":4: unknown key neds",
		one + "  needs: [b]":                  ":4: needs: there is no step called b",
		one + "  if: steps.my-step":           `:4: there is no step called my; write an id`,
		one + "  if: steps.a.x":               ":2: a cycle: a needs a",
		one + "  if: inputs.x":                ":4: there is no input called x",
		one + "  if: result.x":                ":4: result has a value only",
		one + "  if: item":                    ":4: item has a value only",
		one + "  if: late":                    ":4: unknown name late",
		one + "  if: $env.steps":              ":4: unknown name $env",
		one + "  if: ${{ 1 }} == 1":           ":4: a condition is one expression",
		one + "  retry: -1":                   ":4: retry must be a whole number",
		one + "  timeout: soon":               ":4: write timeout like",
		one + "  prompt: hello":               ":4: a step with a prompt takes neither",
		one + "  undo: {tool: nothing}":       ":4: there is no tool called nothing",
		one + "- id: a\n  tool: get":          ":4: duplicate id a",
		one + "- tool: get":                   ":4: a step needs an id",
		one + "-\n":                           "a step needs an id",
		one + "outputs:\n  x: ${{ steps.b }}": ":5: there is no step called b",
		one + "inputs:\n  n: {type: integer, default: x}":                     ":5: the default of n is not",
		one + "  needs: b\n- {id: b, tool: get, args: {x: '${{ steps.a }}'}}": "a cycle: a needs b needs a",
		ordering + "    size: S":                                              ":4: the arguments of order: missing property \"n\"",
		ordering + "    n: ${{ 1 }}\n    size: M":                             ":6: the arguments of order: size: value must be one of",
		ordering + "    n: n${{ 1 }}":                                         ":5: the arguments of order: n: got string",
		ordering + "    n: 1\n    lines:\n    - n: ${{ 1 }}\n    - n: x":      ":8: the arguments of order: lines.1.n: got string",
		ordering + "    n: ${{ 1 }}\n    size: ${{ 'S' }}${{ '' }}":           "",
		bomb:                                    "aliases add more than the limit",
		"a: &a [*a]":                            "no anchor called a",
		strings.Repeat("[", 10*maxSteps):        "nested over the limit",
		strings.Repeat("[", 2<<20):              "over the limit of 600000 brackets",
		strings.Repeat("- a\n", 500_000):        "over the limit of 600000 brackets",
		strings.Repeat("- ", 5000):              "nested over the limit",
		strings.Repeat("#", yamltree.MaxSize+1): "over the limit of 4 MiB",
	} {
		f, err := Parse("flow.yaml", text)
		if err == nil {
			err = f.Check(table(order), trace.Discard)
		}
		if want == "" && err != nil || want != "" && (!fault.IsUsage(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.200s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "steps:\n- id: a\n  tool: get\n  args:\n    text: |\n      订单\n      two\noutputs:\n  a: ${{ steps.a.text }}\n"
	windows := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	for _, data := range [][]byte{[]byte(windows), wide} {
		path := filepath.Join(t.TempDir(), "flow.yaml")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Load(path)
		if err != nil || f.digest != mustParse(t, clean).digest {
			t.Fatalf("it does not read like the clean file: %v", err)
		}
		wantOutputs(t, `{"a":"订单\ntwo\n"}`)(newWorld(t).start(t.Context(), f, false, Options{}))
	}
}

func TestInputs(t *testing.T) {
	const text = `
inputs: {s: , n: {default: 1}, x: {type: number, default: 1}, l: {type: array, default: []}}
steps: [{id: a, tool: get}]
outputs: {all: "${{ [inputs.s, inputs.n, inputs.x, inputs.l] }}"}`
	w := newWorld(t)
	wantOutputs(t, `{"all":["007=x",99999999999999999999,2.5,[{"b":1,"a":2}]]}`)(w.run(text, "s=007=x", "n=99999999999999999999", "x=2.5", `l=[{"b": 1, "a": 2}]`))
	for words, want := range map[string]string{"": "--input s=VALUE", "s=1 n=1.5": "type integer", "s=1 m=1": "it takes s, n, x, l", "s": "NAME=VALUE"} {
		_, err := w.run(text, strings.Fields(words)...)
		if wantError(t, err, want); !fault.IsUsage(err) {
			t.Errorf("%v is not a usage error", err)
		}
	}
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	text, err := os.ReadFile("../../../docs/flow.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	for path, keys := range map[string][]string{"": flowKeys, "definitions.input.": inputKeys, "definitions.step.": stepKeys,
		"definitions.undo.": undoKeys, "definitions.retry.oneOf.1.": retryKeys} {
		if got := slices.Sorted(maps.Keys(gjson.GetBytes(text, path+"properties").Map())); !slices.Equal(got, slices.Sorted(slices.Values(keys))) {
			t.Errorf("%s has %v, and the parser %v", path, got, keys)
		}
	}
	compiled, err := schema.Compile(text)
	validate := func(raw []byte) error { return compiled.Validate(raw) }
	examples, _ := filepath.Glob("../../../examples/*.yaml")
	if err != nil || len(examples) == 0 || validate([]byte(`{"steps":[{"id":"a"}]}`)) == nil {
		t.Fatal("the schema or the examples are amiss:", err)
	}
	for _, path := range examples {
		text, _ := os.ReadFile(path)
		if n, problem := yamltree.Read(string(text)); problem != nil {
			t.Error(path, problem)
		} else if err := validate(n.JSON()); err != nil {
			t.Error(path, err)
		}
	}
}

func TestGraphs(t *testing.T) {
	f := mustParse(t, `steps:
- {id: d, tool: put, needs: [b, c], if: '"<" != ""'}
- {id: a, tool: get}
- {id: b, tool: get, needs: a}
- {id: c, tool: put, needs: a, undo: {tool: drop}}`)
	want := `● a: get
├─● b: get
● │ c: put, undo with drop
●─╯ d: put, if "<" != ""
`
	if got := f.Graph(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	for _, line := range []string{`s1["d: put, if #quot;#lt;#quot; != #quot;#quot;"]`, "s2 --> s3", "s4 -.-> s1"} {
		if !strings.Contains(f.Mermaid(), line) {
			t.Errorf("%s is missing from\n%s", line, f.Mermaid())
		}
	}
}

func TestAFlowInAnotherEncodingIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "flow.yaml")
	if err := os.WriteFile(path, []byte("steps:\n- {id: a, tool: get, args: {x: caf\xe9}}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); !fault.IsUsage(err) || !strings.Contains(err.Error(), "line 2 has text that is not UTF-8") {
		t.Error(err)
	}
}
