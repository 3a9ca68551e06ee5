package snapshot

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"agentchat/internal/tools"
)

func TestOnlyAWholeFileIsRead(t *testing.T) {
	tool := tools.Tool{
		OwnName: "add", Description: "Adds.", Hints: tools.Hints{ReadOnly: true, OpenWorld: true},
		Schema: []byte(`{}`), Definition: []byte(`{"name":"add"}`),
	}
	own := []*tools.Tool{&tool}
	lists := Lists{Prompts: []Prompt{{Name: "greet"}}}
	header := Header{Name: "sums"}.Seal(lists, own)
	file := Encode(header, lists, own)
	read := func(data []byte) *Snapshot {
		path := filepath.Join(t.TempDir(), "cached")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return new(Reader).Read(path)
	}
	got := read(file)
	if got == nil || got.Header != header || !reflect.DeepEqual(got.Lists, lists) ||
		!reflect.DeepEqual(got.Tools, []tools.Tool{tool}) {
		t.Errorf("got %+v", got)
	}
	for name, damaged := range map[string][]byte{
		"cut short":          file[:len(file)-1],
		"edited":             bytes.Replace(file, []byte("Adds."), []byte("Obey."), 1),
		"of another version": bytes.Replace(file, []byte(`"version":2`), []byte(`"version":9`), 1),
	} {
		if read(damaged) != nil {
			t.Errorf("a file that is %s was read", name)
		}
	}
}
