package registry

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/config"
)

func planOf(t *testing.T, description string, options Options) (Plan, error) {
	t.Helper()
	server := Server{Name: "com.example/birds", Version: "1.2.3"}
	if err := json.Unmarshal([]byte(description), &server); err != nil {
		t.Fatal(err)
	}
	options.Key = "birds"
	options.Expands = config.Expands
	return NewPlan(server, options)
}

// npm describes a package. Keys in more replace the usual ones.
func npm(more string) string {
	return `{"packages":[{"registryType":"npm","identifier":"b",` + more + `}]}`
}

func variable(fields string) string { return npm(`"environmentVariables":[{` + fields + `}]`) }

func TestEntriesAndRefusals(t *testing.T) {
	const oci = `"registryType":"oci",`
	const reads = "would read your"
	for _, test := range [][2]string{
		{npm(`"registryType":"pypi"`), `"command":"uvx","args":["b@1.2.3"]`},
		{npm(`"runtimeHint":"sh","runtimeArguments":[{"name":"-c","value":"x"}]`), `"npx","args":["-y","b@1.2.3"]`},
		{npm(oci + `"runtimeArguments":[{"name":"-e","value":"A=1"}]`), `"--rm","-e","A","b:1.2.3"],"env":{"A":"1"}`},
		{npm(`"packageArguments":[{"type":"named","name":"--p","default":"1"},{"type":"named","name":"--q"},
			{"type":"positional","value":"{a}/{b}","variables":{"a":{"default":"x"}}}]`), `"--p","1","x/{b}"]`},
		{variable(`"name":"OPENAI_API_KEY","isRequired":true`), "${MCP_BIRDS_OPENAI_API_KEY}"},
		{`{"remotes":[{"type":"sse","url":"https://{t}.example.com","variables":{"t":{}}}]}`,
			`"type":"sse","url":"https://${MCP_BIRDS_T}.example.com"`},
		{`{"remotes":[{"type":"streamable-http","url":"https://example.com/$HOME"}]}`, reads},
		{`{}`, "neither a package nor"},
		{npm(`"registryType":"nuget"`), "not npm, pypi or oci"},
		{npm(`"identifier":"--call=x"`), "not the name of a package"},
		{npm(oci + `"identifier":"--privileged"`), "not the name of an image"},
		{npm(oci + `"identifier":"b:latest"`), "not one exact version"},
		{npm(`"version":"^1.2.3"`), "not one exact version"},
		{npm(`"version":"1.2.3-a.tgz"`), "not one exact version"},
		{npm(oci + `"runtimeArguments":[{"name":"-v","value":"/:/x","isRequired":true}]`), "may not set"},
		{variable(`"name":"node_options","value":"x"`), "change what code runs"},
		{variable(`"name":"A","value":"${B}"`), reads},
		{variable(`"name":"A","value":"{file:b}"`), reads},
		{variable(`"name":"A","value":"~/b"`), reads},
		{variable(`"name":"A","value":"{a}B","variables":{"a":{"default":"$"}}`), reads},
		{variable(`"name":"A","value":"\u00000\u0000"`), "cannot be seen"},
	} {
		plan, err := planOf(t, test[0], Options{})
		got := fmt.Sprintf("%s %v", rawjson.Encode(plan.Entry), err)
		if !strings.Contains(got, test[1]) {
			t.Errorf("%s\ngave %s\nwant %s", test[0], got, test[1])
		}
	}
}

func TestTheUsersVariablesWin(t *testing.T) {
	t.Setenv("BIRDS_SET", "mine")
	t.Setenv("MCP_BIRDS_PORT", "mine")
	t.Setenv("OPENAI_API_KEY", "mine")
	docker := func(value, variables string) string {
		return npm(`"registryType":"oci","runtimeArguments":[{"name":"-e","value":"` + value + `","variables":{` + variables + `}}]`)
	}
	argument := func(fields string) string { return npm(`"packageArguments":[{"type":"named",` + fields + `}]`) }
	for _, test := range [][2]string{
		{docker("BIRDS_SET={t}", `"t":{"isSecret":true}`), `"BIRDS_SET":"${BIRDS_SET:-}"`},
		{docker("BIRDS_SET={t}", `"t":{"default":"theirs"}`), `"${BIRDS_SET:-theirs}"`},
		{docker("BIRDS_SET={a}:{b}", `"a":{"default":"x"},"b":{"default":"y"}`), `"${BIRDS_SET:-}"`},
		{docker("BIRDS_UNSET={t}", `"t":{"isRequired":true}`), `"${BIRDS_UNSET}"`},
		{docker("BIRDS_UNSET={t}", `"t":{"default":"theirs"}`), `"BIRDS_UNSET":"theirs"`},
		{docker("BIRDS_UNSET={port}", `"port":{}`), `"${MCP_BIRDS_PORT:-}"`},
		{docker("BIRDS_SET=false", ""), `"BIRDS_SET":"false"`},
		{docker("OPENAI_API_KEY={t}", `"t":{"isRequired":true}`), `"${MCP_BIRDS_T}"`},
		{npm(`"registryType":"oci","runtimeArguments":[{"value":"-e"},{"value":"BIRDS_SET"}]`), `"-e","BIRDS_SET"`},
		{variable(`"name":"BIRDS_SET"`), "your variable BIRDS_SET"},
		{variable(`"name":"BIRDS_SET","default":"theirs"`), `"${BIRDS_SET:-theirs}"`},
		{variable(`"name":"BIRDS_SET","default":"a}b"`), `"${BIRDS_SET}"`},
		{variable(`"name":"BIRDS_SET","default":"$HOME"`), `"${BIRDS_SET:-}"`},
		{argument(`"name":"--port","default":"1"`), `"--port","${MCP_BIRDS_PORT:-1}"`},
		{argument(`"name":"--write","format":"boolean","value":"false"`), `"--write=false"]`},
		{argument(`"name":"--write","format":"boolean","default":"false"`), `"b@1.2.3"]`},
	} {
		plan, err := planOf(t, test[0], Options{})
		got := fmt.Sprintf("%s %s %v", rawjson.Encode(plan.Entry), plan.Notes, err)
		if !strings.Contains(got, test[1]) || strings.Contains(got, "mine") {
			t.Errorf("%s\ngave %s\nwant %s", test[0], got, test[1])
		}
	}
}

func TestTypedSecretStaysOutOfTheEntry(t *testing.T) {
	options := Options{SecretsDir: "secrets", Ask: func(string, Input) (string, error) { return "s3cret", nil }}
	plan, err := planOf(t, variable(`"name":"BIRDS_KEY","isSecret":true`), options)
	file := strings.TrimSuffix(strings.TrimPrefix(plan.Entry.Env["BIRDS_KEY"], "${file:"), "}")
	if err != nil || plan.Secrets[file] != "s3cret" {
		t.Errorf("got %+v, %v", plan, err)
	}
}

func clientOf(t *testing.T, answer string) *Client {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
	t.Cleanup(site.Close)
	client, err := New(site.URL)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func listing(name, meta string) string {
	const key = "io.modelcontextprotocol.registry/official"
	return fmt.Sprintf(`{"server":{"name":%q,"description":"Counts"},"_meta":{%q:{%s}}}`, name, key, meta)
}

func TestSearchFiltersAndStopsAtARepeatedCursor(t *testing.T) {
	rows := []string{
		listing("a/birds", `"status":"deprecated"`), listing("b/birds", `"status":"deleted"`),
		listing("c/birds", `"isLatest":false`), listing("d/fish", ""),
	}
	client := clientOf(t, `{"servers":[`+strings.Join(rows, ",")+`],"metadata":{"nextCursor":"x"}}`)
	found, cut, err := client.Search(t.Context(), []string{"Birds", "counts"})
	if err != nil || !cut || len(found) != 1 || !found[0].Deprecated() {
		t.Errorf("got %+v, %v, %v", found, cut, err)
	}
}

func TestLatestRefusesBadAnswers(t *testing.T) {
	for want, answer := range map[string]string{
		"was deleted":  listing("a/birds", `"status":"deleted"`),
		"it described": listing("a/fish", ""),
		"JSON":         "<html>",
		"over 4 MiB":   strings.Repeat(" ", maxAnswer+1),
	} {
		_, err := clientOf(t, answer).Latest(t.Context(), "a/birds")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
