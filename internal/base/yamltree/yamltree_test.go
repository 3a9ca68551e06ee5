package yamltree

import "testing"

func TestYAMLBecomesJSON(t *testing.T) {
	for text, want := range map[string]string{
		"z: 123456789012345678901234567890\na: [1.10, 1e3, -0, 01234, '7', no, ~, True, 2025-01-01]": `{"z":123456789012345678901234567890,"a":[1.10,1e3,-0,"01234","7","no",null,true,"2025-01-01"]}`,
		"a: &x {k: 1, j: 2}\nb:\n  <<: *x\n  j: 3\nc: !!str 5":                                       `{"a":{"k":1,"j":2},"b":{"j":3,"k":1},"c":"5"}`,
		"{\n\t\"a\":\"\\ud83d\\ude00\\u8ba2\\/\",\n\t\"b\":[1,\n\t\t{\"c\":null}]\n}":                `{"a":"😀订/","b":[1,{"c":null}]}`,
		"// note\n{\"a\": [1, /* two */ 2,]}":                                                        `{"a":[1,2]}`,
		"%YAML 1.2\n---\na: | # note\n  x\n  y\nb:\n...\n":                                           `{"a":"x\ny\n","b":null}`,
	} {
		if n, err := Read(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := string(n.JSON()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
