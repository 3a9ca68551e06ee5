package flow

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func sampleScope(text string) scope {
	v := &values{}
	a := v.decode([]byte(`{"z":1.10,"id":9007199254740993,"huge":123456789012345678901234567890,"none":null,"list":[{"k":"x"},{"k":"y","n":2}],"note":"Filed as TK-7."}`))
	return scope{values: v, inputs: map[string]any{"text": text}, step: func(string) any { return a }}
}

func fillText(source, input string) (string, error) {
	t, err := parseTemplate(source)
	if err != nil {
		return "", err
	}
	raw, err := sampleScope(input).fill(t)
	return string(raw), err
}

func TestTemplates(t *testing.T) {
	for source, want := range map[string]string{
		`${{ steps.a.id }}`:                                `9007199254740993`,
		`#${{ steps.a.id + 1 }} ${{ steps.a.huge }}`:       `"#9007199254740994 123456789012345678901234567890"`,
		`${{ steps.a.id * steps.a.id }}`:                   `81129638414606699710187514626049`,
		`${{ [steps.a.id / 3, 7 / 2, 7 % 2, 1.5 + 1] }}`:   `[3002399751580331,3.5,1,2.5]`,
		`${{ steps.a.huge - 1 < steps.a.huge }}`:           `true`,
		`${{ steps.a.id == 9007199254740992 }}`:            `false`,
		`${{ toJSON(steps.a)[:31] }}`:                      `"{\"z\":1.10,\"id\":9007199254740993"`,
		`${{ fromJSON("[9007199254740993]") }}`:            `[9007199254740993]`,
		`${{ keys(steps.a) }}`:                             `["z","id","huge","none","list","note"]`,
		`${{ {b: {c: "}}"}, a: nil} }}`:                    `{"b":{"c":"}}"},"a":null}`,
		`${{ groupBy(steps.a.list, .k) | keys() }}`:        `["x","y"]`,
		`${{ steps.a.none }}`:                              `null`,
		`${{ steps.a.no.such ?? steps.a.list[5] ?? "-" }}`: `"-"`,
		`${{ [steps.a?.no, steps.a.no == null] }}`:         `[null,true]`,
		`${{ map(steps.a.list, .n ?? 0) }}`:                `[0,2]`,
		`${{ let x = steps.a.list[-1]; x.k + "!" }}`:       `"y!"`,
		`is ${{ steps.a.list[0] }}`:                        `"is {\"k\":\"x\"}"`,
		"${{ capture(steps.a.note, `as ([\\w-]+)`) }}":     `"TK-7"`,
		`${{ date("2025-02-03").Format("2 Jan") }}`:        `"3 Feb"`,
		`${{ "${{" }} 1 }} and ${{ inputs.text }} <&> 订单`:  `"${{ 1 }} and ${{ 2 }} <&> 订单"`,
	} {
		if got, err := fillText(source, "${{ 2 }}"); err != nil || got != want {
			t.Errorf("%s gave %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestTemplateErrors(t *testing.T) {
	for source, want := range map[string]string{
		`${{ steps.a.ide }}`:                         "there is no ide in steps.a, which has the fields [z id ",
		`${{ steps.a.list[2] }}`:                     "is a list of 2 items",
		`${{ steps.a.note.x }}`:                      `which is "Filed`,
		`${{ 1 `:                                     "not closed",
		`${{ }}`:                                     "empty",
		`${{ 1 + "a" }}`:                             "mismatched types",
		`${{ steps.a.id / 0 }}`:                      "division by zero",
		`${{ steps[inputs.text] }}`:                  "name one of the steps",
		`${{ 1..100000000 }}`:                        "memory budget",
		`${{ reduce(1..60, #acc + #acc, "x") }}`:     "over the limit",
		`${{ ` + strings.Repeat("1+", 6000) + `1 }}`: "over the limit",
	} {
		_, err := fillText(source, "")
		wantError(t, err, want)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{`a ${{ steps.a.id + 1 }} b`, `${{ {a: "}}"} }}`, `${{ "${{" }}`, `$${{{`, "${{ map(steps.a.list, .k) | join(`,`) }}", `${{ steps.a?.x ?? 1 }}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		if raw, err := fillText(text, ""); err == nil && !json.Valid([]byte(raw)) {
			t.Errorf("%q gave %q", text, raw)
		}
		for _, source := range []string{Escape(text), "${{ inputs.text }}", "${{ inputs.text }}${{ '' }}"} {
			if raw, err := fillText(source, text); err != nil || textOf([]byte(raw)) != text {
				t.Errorf("%q gave %s, %v; want %q", source, raw, err, text)
			}
		}
	})
}
