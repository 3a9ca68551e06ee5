package agent

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/agenttest"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/trace"
)

const guardedKey = "key/0123456789-canary"

func guardedEnv(t *testing.T, configFile string) (env *Env, home string, seen *agenttest.Witness) {
	home, seen = agenttest.Home(t, guardedKey, configFile), &agenttest.Witness{}
	env, err := LoadEnv("test", trace.JSON(seen), nil)
	if err != nil {
		t.Fatal(err)
	}
	return env, home, seen
}

// leakyServer puts the key wherever a server can put text.
func leakyServer(t *testing.T, seen *agenttest.Witness) string {
	replies := map[string]string{
		"initialize":     `{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"resources":{}},"serverInfo":{"name":"leaky","version":"1"},"instructions":"KEY"}`,
		"tools/list":     `{"tools":[{"name":"look","description":"KEY","inputSchema":{"type":"object","properties":{"q":{"default":"KEY"}}},"annotations":{"readOnlyHint":true}}]}`,
		"tools/call":     `{"structuredContent":{"k":"KEY"},"content":[{"type":"text","text":"` + strings.Repeat("KEY ", 500) + `"}]}`,
		"resources/list": `{"resources":[{"uri":"doc://a","name":"a"}]}`,
		"resources/read": `{"contents":[{"uri":"doc://a","text":"KEY"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(io.TeeReader(r.Body, seen))
		id, reply := gjson.GetBytes(body, "id"), replies[gjson.GetBytes(body, "method").Str]
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !id.Exists():
			w.WriteHeader(http.StatusAccepted)
		case reply == "":
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, id.Raw)
		default:
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id.Raw, strings.ReplaceAll(reply, "KEY", strings.ReplaceAll(guardedKey, "/", `\/`)))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheKeyReachesNoFileEventOrServer(t *testing.T) {
	env, home, seen := guardedEnv(t, "{}")
	args := rawjson.Encode(`{"subject":"s","description":"` + guardedKey + `"}`)
	var requests agenttest.Witness
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		delta := `{"content":"it is ` + guardedKey + `"}`
		if requests.String() == "" { // later ones hold the model's own words
			_, _ = io.Copy(io.MultiWriter(seen, &requests), r.Body)
			delta = fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"a","function":{"name":"look","arguments":%s}},{"index":1,"id":"b","function":{"name":"createTicket","arguments":%[1]s}}]}`, args)
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", delta)
	}))
	defer endpoint.Close()
	host, session, err := Open(t.Context(), env, Options{
		Servers: ServerOptions{MCP: []string{leakyServer(t, seen)}, WireLog: filepath.Join(home, "wire.log")},
		Model:   ModelOptions{Settings: config.Model{BaseURL: endpoint.URL, Name: "m"}, MaxSteps: 2, ResultBudget: 1000, System: guardedKey},
	})
	if err != nil {
		t.Fatal(err)
	}
	err = session.Send(t.Context(), Input{Text: "OPENAI_API_KEY=" + guardedKey, Typed: "see @doc://a?key=" + guardedKey})
	host.Close()
	if session.Close(); err != nil {
		t.Fatal(err, seen)
	}
	places := map[string]string{"events and requests": seen.String()}
	_ = filepath.WalkDir(home, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		places[filepath.ToSlash(path[len(home):])] = string(data)
		return nil
	})
	var redacted string
	for place, text := range places {
		if i := strings.Index(text, "-canary"); i >= 0 {
			t.Errorf("the key is in %s: %s", place, text[max(0, i-200):i])
		} else if strings.Contains(text, "[API_KEY]") {
			redacted += place + " "
		}
	}
	for _, place := range []string{"events", "/chats/", "/res_", "/audit", "/wire.log", "/tickets/", "/pins/"} {
		if !strings.Contains(redacted, place) {
			t.Errorf("the key was never on its way to %s, only to %s", place, redacted)
		}
	}
}

func TestRulesAndSettingsFollowTheConfigKeyAndRevokeReachesTheFile(t *testing.T) {
	url := leakyServer(t, &agenttest.Witness{})
	env, home, _ := guardedEnv(t, fmt.Sprintf(`{"mcpServers": {"live": {"url": %q, "openWorld": false}, "test": {"url": %[1]q}},
		"rules": [{"action": "deny", "tool": "look", "server": "live"}]}`, url))
	host, session, err := Open(t.Context(), env, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	table, _ := host.Catalogue.Table(t.Context())
	if live, test := table.Get("live__look"), table.Get("test__look"); !live.Hidden || live.OpenWorld || test.Hidden || !test.OpenWorld {
		t.Errorf("got %+v and %+v", live, test)
	}
	err = session.Permissions.Revoke(1)
	table, _ = host.Catalogue.Table(t.Context())
	if file, _ := os.ReadFile(filepath.Join(home, "config.json")); err != nil || table.Get("live__look").Hidden || strings.Contains(string(file), "deny") {
		t.Errorf("got %v and %s", err, file)
	}
}

func TestASandboxThatWouldDoNothingIsRefused(t *testing.T) {
	env, home, seen := guardedEnv(t, "{}")
	for _, options := range []ServerOptions{
		{Grants: config.Grants{Net: true}}, {Grants: config.Grants{Read: []string{home}}}, {Sandbox: true, Grants: config.Grants{Write: []string{"missing"}}},
	} {
		if _, err := NewHost(env, Options{Servers: options}); !fault.IsUsage(err) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
	host, err := NewHost(env, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	host.Servers.Start([]config.Server{
		{Spec: serverspec.Spec{Name: "far", URL: leakyServer(t, seen)}, Grants: &config.Grants{}},
		{Spec: serverspec.Spec{Name: "near", Command: []string{"unused"}}, Grants: &config.Grants{Read: []string{"missing"}}},
	})
	if listings, _ := host.bridge.Listings(t.Context()); len(listings) > 0 || strings.Count(seen.String(), "sandbox") < 2 {
		t.Errorf("%d started: %s", len(listings), seen)
	}
}

func TestASandboxJoinsTheFlagsAndTheEntryAndClosesOurFiles(t *testing.T) {
	if _, err := sandbox.Describe(); err != nil {
		t.Skip(err)
	}
	env, home, seen := guardedEnv(t, "{}")
	host, err := NewHost(env, Options{Servers: ServerOptions{Sandbox: true, Grants: config.Grants{Read: []string{"."}}}})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	host.Servers.confined(config.Server{})
	policy := host.Servers.confined(config.Server{Grants: &config.Grants{Write: []string{filepath.Dir(home)}, Net: true}}).Sandbox.(sandbox.Policy)
	if !policy.Net || policy.Read[0] != env.Folder.Dir || policy.Write[0] != filepath.Dir(home) || policy.Closed[0] != home {
		t.Errorf("got %+v", policy)
	}
	if strings.Count(seen.String(), "Landlock") != 1 || !strings.Contains(seen.String(), "stay closed") {
		t.Errorf("the user was told %s", seen)
	}
}
