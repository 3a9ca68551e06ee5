package locale

import (
	"maps"
	"regexp"
	"strconv"
	"testing"
	"testing/fstest"
)

func TestTheFirstVariableThatIsSetChoosesTheLanguage(t *testing.T) {
	for _, c := range []struct {
		all, messages, lang, system string
		chinese                     bool
	}{
		{},
		{lang: "zh_CN.UTF-8", chinese: true},
		{lang: "zh", chinese: true},
		{lang: "zha"},
		{messages: "zh_TW", lang: "en_US", chinese: true},
		{all: "C", messages: "zh_CN", lang: "zh_CN"},
		{system: "zh-Hans-CN", chinese: true},
		{lang: "en_US", system: "zh-CN"},
	} {
		env := map[string]string{"LC_ALL": c.all, "LC_MESSAGES": c.messages, "LANG": c.lang}
		name := chosen(func(key string) string { return env[key] }, func() string { return c.system })
		if isChinese(name) != c.chinese {
			t.Errorf("%+v chose %q", c, name)
		}
	}
}

func TestLoadTakesCRLFAndNamesFaults(t *testing.T) {
	got, err := load(fstest.MapFS{"zh/a.txt": {Data: []byte("\uFEFFyes\r\n是\r\n\r\n\r\na\\nb\r\n甲\\n乙\r\n")}})
	if err != nil || !maps.Equal(got, map[string]string{"yes": "是", "a\nb": "甲\n乙"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"yes\n", "yes\n是\nno\n否\n", "yes\n是\n\nyes\n对\n"} {
		if _, err := load(fstest.MapFS{"zh/a.txt": {Data: []byte(bad)}}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

// verbs returns the verb for each argument. A translation may reorder them, as in %[2]s.
func verbs(format string) map[int]string {
	found := map[int]string{}
	argument := 0
	for _, match := range regexp.MustCompile(`%%|%([-+#\d.]*)(?:\[(\d+)\])?(.?)`).FindAllStringSubmatch(format, -1) {
		if match[0] == "%%" {
			continue
		}
		argument++
		if match[2] != "" {
			argument, _ = strconv.Atoi(match[2])
		}
		found[argument] = match[1] + match[3]
	}
	return found
}

func TestTranslationsKeepTheirVerbs(t *testing.T) {
	catalogue, err := Catalogue()
	if err != nil {
		t.Error(err)
	}
	for english, chinese := range catalogue {
		if !maps.Equal(verbs(english), verbs(chinese)) {
			t.Errorf("the verbs of %q and %q differ", english, chinese)
		}
	}
}
