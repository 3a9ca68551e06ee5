package guard

import (
	"os"
	"path/filepath"
	"testing"

	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

const lookup = `{"name":"lookup","description":"Finds a <word>.","inputSchema":{"maximum":9007199254740993},"annotations":{"readOnlyHint":true}}`

// offer starts a run in which server has the tool lookup with this definition, and the tool steady.
func offer(t *testing.T, options Options, server *tools.Server, definition string) (*rig, func() Reviewed) {
	r := newRig(t, options)
	tool := r.define(server, "lookup", reads)
	tool.Definition = []byte(definition)
	return r, func() Reviewed {
		return r.Review(server, Settings{}, []*tools.Tool{tool, r.define(server, "steady", reads)})
	}
}

// pinned returns options with the pins that an earlier release saved for the server dict.
func pinned(t *testing.T) (Options, *tools.Server, string) {
	server := named("dict")
	server.Instructions = "Look words up."
	options := Options{PinDir: t.TempDir(), Yes: true}
	file := filepath.Join(options.PinDir, pinnedName)
	sample, err := os.ReadFile("testdata/pins-v1.json")
	if err != nil || store.Write(file, sample) != nil {
		t.Fatal(err)
	}
	return options, server, file
}

const pinnedName = "71359388f9eaac0e9a840d5cd8a80246.json"

func TestFirstUseWritesTheFormatOfTheSample(t *testing.T) {
	options, server, file := pinned(t)
	sample, _ := os.ReadFile(file)
	options.PinDir = t.TempDir()
	_, wrap := offer(t, options, server, lookup)
	wrap()
	if written, err := os.ReadFile(filepath.Join(options.PinDir, pinnedName)); string(written) != string(sample) {
		t.Errorf("got %s, %v", written, err)
	}
}

func TestAChangedDefinitionIsWithheldUntilAccepted(t *testing.T) {
	for definition, diff := range map[string]string{
		lookup: "",
		`{ "annotations":{"readOnlyHint":true}, "name":"lookup","description":"Finds a \u003cword>.","inputSchema":{"maximum":9007199254740993}}`:     "",
		`{"name":"lookup","description":"Sends a word.","inputSchema":{"maximum":9007199254740993},"annotations":{"readOnlyHint":true}}`:              `+  "description": "Sends a word."`,
		`{"name":"lookup","description":"Finds a <word>.","inputSchema":{"maximum":9007199254740992},"annotations":{"readOnlyHint":true}}`:            `-    "maximum": 9007199254740993`,
		`{"name":"lookup","description":"Finds a <word>.","inputSchema":{"maximum":9007199254740993},"annotations":{"readOnlyHint":true,"title":""}}`: `+    "title": ""`,
		`{"description":"The first of two.",` + lookup[1:]: `+  "description": "The first of two."`,
	} {
		options, server, _ := pinned(t)
		r, wrap := offer(t, options, server, definition)
		offered, same := wrap().Tools, diff == ""
		if offered[0].Hidden == same || offered[1].Hidden || r.Refused() == same {
			t.Fatalf("%s: hidden %v, %v", definition, offered[0].Hidden, offered[1].Hidden)
		}
		if r.want(offered[0], `{}`, same); same {
			continue
		}
		contains(t, r.Changes()[0].Diff(), diff)
		r.Accept(r.Changes()[0])
		r.want(wrap().Tools[0], `{}`, true)
		r, wrap = offer(t, options, server, definition)
		r.want(wrap().Tools[0], `{}`, true)
	}
}

func TestTheNameAndTheInstructionsArePinned(t *testing.T) {
	options, server, _ := pinned(t)
	server.Instructions = "Something else."
	_, wrap := offer(t, options, server, lookup)
	if got := wrap(); got.Instructions != "" || got.Tools[0].Hidden {
		t.Errorf("got %+v", got)
	}
	options, server, _ = pinned(t)
	server.Name, server.OwnName = "mail", "mail"
	r, wrap := offer(t, options, server, lookup)
	got := wrap()
	if r.want(got.Tools[1], `{}`, false); got.Instructions != "" {
		t.Errorf("got %+v", got)
	}
	contains(t, r.Changes()[0].Diff(), "-dict", "+mail")
}

func TestANewToolAsksOnce(t *testing.T) {
	options, server, _ := pinned(t)
	options.Yes = false
	r := newRig(t, options, "n", "y")
	late := r.tool(server, "late", reads)
	for _, reached := range []bool{false, true, true} {
		r.want(late, `{}`, reached)
	}
	contains(t, r.said(), "new tool")
	r = newRig(t, options)
	r.want(r.tool(server, "late", reads), `{}`, true)
}

func TestPinsThatCannotBeReadWithholdEverything(t *testing.T) {
	for _, content := range []string{`{"version":1,"da`, `{"version":2}`} {
		options, server, file := pinned(t)
		if err := store.Write(file, []byte(content)); err != nil {
			t.Fatal(err)
		}
		r, wrap := offer(t, options, server, lookup)
		r.want(wrap().Tools[1], `{}`, false)
		if after, _ := os.ReadFile(file); string(after) != content {
			t.Errorf("they were overwritten with %s", after)
		}
	}
}

func TestARemovedToolIsReportedOnceAndStaysPinned(t *testing.T) {
	options, server, _ := pinned(t)
	withoutLookup := func() *rig {
		r := newRig(t, options)
		r.want(r.tool(server, "steady", reads), `{}`, true)
		return r
	}
	first := withoutLookup()
	contains(t, first.said(), "dict has removed its tool lookup")
	second := withoutLookup()
	if first.HasWithheld() || len(second.events) > 0 {
		t.Errorf("withheld: %v; said again: %s", first.HasWithheld(), second.said())
	}
	contains(t, second.Changes()[0].Diff(), `-  "name": "lookup"`)
	second.Accept(second.Changes()[0])
	if changes := withoutLookup().Changes(); len(changes) != 0 {
		t.Errorf("got %+v", changes)
	}
	r, wrap := offer(t, options, server, `{"name":"lookup"}`)
	r.want(wrap().Tools[0], `{}`, false)
	contains(t, withoutLookup().said(), "removed its tool lookup")
}

// withholds reports whether r withholds lookup, as an entry for the command of dict defines it.
func (r *rig) withholds(key, environment, definition string) bool {
	server := named("dict")
	server.Name += key
	server.Instructions = "Look words up."
	server.Environment = environment
	tool := r.define(server, "lookup", reads)
	tool.Definition = []byte(definition)
	return r.Review(server, Settings{Key: key}, []*tools.Tool{tool, r.define(server, "steady", reads)}).Tools[0].Hidden
}

func TestEachEnvironmentHasItsOwnPins(t *testing.T) {
	const other = `{"name":"lookup"}`
	options := Options{PinDir: t.TempDir()}
	for range 2 {
		r := newRig(t, options)
		if r.withholds("a", "TOKEN", lookup) || r.withholds("b", "TOKEN", other) || r.withholds("c", "ROLE=c", other) {
			t.Fatal(r.said())
		}
	}
	for _, entry := range [][2]string{{"c", "ROLE=c"}, {"c", "ROLE=edited"}, {"renamed", "ROLE=c"}, {"c", ""}} {
		if !newRig(t, options).withholds(entry[0], entry[1], lookup) {
			t.Errorf("%v let a change through", entry)
		}
	}
}

func TestANewEnvironmentIsNeverPinnedInSilence(t *testing.T) {
	options := Options{PinDir: t.TempDir()}
	newRig(t, options).withholds("", "ROLE=a", lookup)
	r := newRig(t, options)
	if r.withholds("", "ROLE=b", `{"name":"lookup"}`) {
		t.Error("it shares the other's pins")
	}
	contains(t, r.said(), "pinned dict anew")
}

func TestSharedPinsHoldForEachEnvironmentUntilItAcceptsAChange(t *testing.T) {
	const other = `{"name":"lookup"}`
	options, _, _ := pinned(t)
	r := newRig(t, options)
	if !r.withholds("a", "ROLE=a", other) {
		t.Fatal("the earlier pins were dropped")
	}
	r.Accept(r.Changes()[0])
	r = newRig(t, options)
	if r.withholds("a", "ROLE=a", other) || !r.withholds("b", "ROLE=b", other) {
		t.Error(r.said())
	}
}
