package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// offered runs a turn, and returns the tools that the model was given, without their servers' prefixes.
func (u *upgraded) offered(args ...string) []string {
	u.t.Helper()
	u.run(append(args, "-p", "Go.", "--no-demo-tools")...)
	var names []string
	for _, tool := range u.lastRequest().Get("tools.#.function.name").Array() {
		parts := strings.Split(tool.Str, "__")
		names = append(names, parts[len(parts)-1])
	}
	return names
}

func countStubTools(names []string) (count int) {
	for _, tool := range gjson.Get(stubSpec, "tools.#.name").Array() {
		if slices.Contains(names, tool.Str) {
			count++
		}
	}
	return count
}

func TestReleaseTickets(t *testing.T) {
	u := upgrade(t, []string{"tickets"})
	_, ask := u.serve()
	ticket := ask("resources/read", `{"uri":"tickets://TK-1001"}`).Get("contents.0.text").Str
	stored := gjson.Get(readText(t, releaseData, "home/tickets/TK-1001.json"), "data").Raw
	wantKept(t, stored, ticket, anyDepth)
	made := ask("tools/call", `{"name":"createTicket","arguments":{"subject":"Next","description":"One more."}}`)
	wantText(t, made.Get("structuredContent.ticketId").Str, "TK-1002")
}

func TestReleasePins(t *testing.T) {
	u := upgrade(t, []string{"pins"})
	u.write(filepath.Join(u.project, stubChanged), "")
	got := u.offered(stubFlag)
	if slices.Contains(got, "find") || countStubTools(got) != 8 {
		t.Errorf("only the changed tool find should be withheld, but the model got %q", got)
	}
	must(t, os.Remove(filepath.Join(u.project, stubChanged)))
	got = u.offered(stubFlag, "--fail-on-refusal")
	if countStubTools(got) != 9 {
		t.Errorf("nothing has changed, but the model got %q", got)
	}
}

func TestReleaseAuditLog(t *testing.T) {
	u := upgrade(t, []string{"audit.jsonl"}, "call contact {}", `call ship {"to":"ann@example.com"}`)
	stored := readText(t, u.home, "audit.jsonl")
	u.run("-p", "Go.", stubFlag)
	added, kept := strings.CutPrefix(readText(t, u.home, "audit.jsonl"), stored)
	if !kept {
		t.Fatal("the release's lines are gone")
	}
	// The same calls are logged as the release logged them.
	for _, tool := range []string{"contact", "ship"} {
		query := `..#(tool=="` + tool + `")`
		want := gjson.Get(stored, query+"|{version,server,tool,decision,arguments}")
		got := gjson.Get(added, query)
		wantKept(t, want.Raw, got.Raw, anyDepth)
		if got.Get("time").Time().IsZero() {
			t.Errorf("no time in %s", got.Raw)
		}
	}
}

func TestReleaseJournal(t *testing.T) {
	u := upgrade(t, []string{"flows"})
	flow := filepath.Join(u.project, "flow.yaml")
	u.write(flow, readText(t, releaseData, "project/flow.yaml"))
	stored := filepath.Join(u.home, "flows", releaseDigest(storedProject+"/flow.yaml"))
	must(t, os.Rename(stored, filepath.Join(u.home, "flows", releaseDigest(flow))))
	u.run("flow", "run", "flow.yaml", "--resume", "--yes", stubFlag)
	got := readText(t, u.project, stubCalls)
	want := "wait {}\n" + `ship {"booking":9007199254740993,"who":"订单"}` + "\n"
	if got != want {
		t.Errorf("got the calls:\n%s\nwant:\n%s", got, want)
	}
}

func TestReleaseTrust(t *testing.T) {
	u := upgrade(t, []string{"trust.json"})
	servers := readText(t, releaseData, "project/.mcp.json")
	u.write(filepath.Join(u.project, ".mcp.json"), servers)
	if !slices.Contains(u.offered(), "find") {
		t.Error("the trusted server was not used")
	}
	u.write(filepath.Join(u.project, ".mcp.json"), strings.Replace(servers, "folder", "other", 1))
	if slices.Contains(u.offered(), "find") {
		t.Error("a changed file is still trusted")
	}
}

func TestReleaseConfig(t *testing.T) {
	u := upgrade(t, []string{"config.json"})
	got := u.offered()
	if !slices.Contains(got, "find") || slices.Contains(got, "secret") {
		t.Errorf("the server or the rule was lost: the model got %q", got)
	}
	wantKept(t, `{"temperature":0.25,"max_tokens":512,"seed":7}`, u.lastRequest().Raw, anyDepth)
}

func TestReleaseTokens(t *testing.T) {
	var good atomic.Value
	good.Store("Bearer access-1")
	remote := httptest.NewServer(loginServer(&good))
	defer remote.Close()
	const storedOrigin = "http://remote.test"
	u := upgrade(t, nil)
	grant := readText(t, releaseData, "home/tokens", releaseDigest(storedOrigin+"/mcp")+".json")
	path := filepath.Join(u.home, "tokens", releaseDigest(remote.URL+"/mcp")+".json")
	u.write(path, strings.ReplaceAll(grant, storedOrigin, remote.URL))

	if !slices.Contains(u.offered("--mcp", remote.URL+"/mcp"), "find") {
		t.Error("the access token was not used")
	}
	good.Store("Bearer access-2")
	if !slices.Contains(u.offered("--mcp", remote.URL+"/mcp"), "find") {
		t.Error("the refresh token was not used")
	}
}

// loginServer is the stub behind OAuth. It takes only the header in good, and trades refresh-1 for access-2.
func loginServer(good *atomic.Value) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		origin := "http://" + r.Host
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasPrefix(r.URL.Path, "/.well-known/oauth-protected-resource"):
			fmt.Fprintf(w, `{"resource":"%[1]s/mcp","authorization_servers":["%[1]s"]}`, origin)
		case r.URL.Path == "/.well-known/oauth-authorization-server":
			fmt.Fprintf(w, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/login","token_endpoint":"%[1]s/token",
				"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`, origin)
		case r.URL.Path == "/token":
			if r.FormValue("refresh_token") != "refresh-1" || r.FormValue("client_id") != "registered" {
				http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
				return
			}
			fmt.Fprint(w, `{"access_token":"access-2","token_type":"Bearer","expires_in":3600}`)
		case r.Header.Get("Authorization") != good.Load():
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			body, _ := io.ReadAll(r.Body)
			request := gjson.ParseBytes(body)
			if !request.Get("id").Exists() {
				w.WriteHeader(http.StatusAccepted)
				return
			}
			fmt.Fprint(w, stubAnswer(request))
		}
	}
}
