package recorder

import (
	"strings"
	"testing"
	"time"
)

func TestTheDateIsBoundAndWhatStaysIsNamed(t *testing.T) {
	var notes []string
	options := Options{
		Day:        time.Date(2020, 3, 4, 12, 0, 0, 0, time.UTC),
		HoldsToken: func(string) bool { return false },
		Note:       func(text string) { notes = append(notes, text) },
	}
	call := called("put", `{"path":"log/2020-03-04.md","day":"2020年3月4日","since":"2020-03-01","id":"9202003041","n":5}`, ``)
	text, err := Record([]Entry{{Words: "Write today's log"}, call}, options)
	if err != nil {
		t.Fatal(err)
	}
	before := time.Now()
	got, err := replay(t, text, nil)
	isOf := func(day time.Time) bool {
		return got == `put{"path":"log/`+day.Format(time.DateOnly)+`.md","day":"`+day.Format("2006年1月2日")+
			`","since":"2020-03-01","id":"9202003041","n":5}`
	}
	if err != nil || !isOf(before) && !isOf(time.Now()) {
		t.Errorf("got %s, %v from\n%s", got, err, text)
	}
	const want = `step put always sends path "log/….md", since "2020-03-01", id "9202003041", n 5`
	if strings.Join(notes, "\n") != want {
		t.Errorf("the notes are %q", notes)
	}

	text, _ = Record([]Entry{{Words: "Write the log of 2020-03-04"}, call}, options)
	if strings.Contains(text, "now()") {
		t.Errorf("a date that the user gave moves:\n%s", text)
	}
}
