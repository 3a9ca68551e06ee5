package ask

import "testing"

func TestMatch(t *testing.T) {
	q := Question{Choices: []Choice{Yes, No, {"a", "always in this chat"}}, TakesReason: true}
	for typed, want := range map[string]string{
		"": "n", " Y ": "y", "是": "y", "否": "n", "ｙ": "y", "Ａ": "a", "always": "a",
		"n Use the helper": "n Use the helper", "no, later": "n later", "否，先测试": "n 先测试", "ｎ　不行": "n 不行",
		"yes but later": "", "a test first": "", "never": "", "是否": "", ",": "",
	} {
		if got, ok := q.Match(typed); got != want || ok != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", typed, got, ok, want)
		}
	}
	q.TakesReason = false
	if got, ok := q.Match("n why"); ok {
		t.Errorf("a reason that nobody would read gives %q", got)
	}
}
