package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// webListings is the registry. In it and in webDocuments, $WEB is the server's own address.
const webListings = `[
{"server":{"name":"com.example/birds","version":"1.2.3","description":"Counts birds.","packages":[
  {"registryType":"npm","identifier":"@example/birds","version":"1.2.3","transport":{"type":"stdio"},
   "environmentVariables":[{"name":"BIRDS_KEY","isRequired":true,"isSecret":true}]}]}},
{"server":{"name":"com.example/old-birds","version":"0.1.0","description":"Counted dodos.",
  "remotes":[{"type":"streamable-http","url":"$WEB/mcp"}]},
 "_meta":{"io.modelcontextprotocol.registry/official":{"status":"deprecated"}}}]`

var webDocuments = map[string]string{
	"/.well-known/oauth-protected-resource/locked": `{"resource":"$WEB/locked","authorization_servers":["$WEB"]}`,
	"/.well-known/oauth-authorization-server": `{"issuer":"$WEB","authorization_endpoint":"$WEB/authorize",
		"token_endpoint":"$WEB/token","registration_endpoint":"$WEB/register","revocation_endpoint":"$WEB/revoke",
		"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`,
	"/register":     `{"client_id":"registered"}`,
	"/token":        `{"access_token":"let-me-in","token_type":"Bearer","expires_in":3600}`,
	"/revoke":       `{}`,
	"/v0.1/servers": `{"servers":` + webListings + `}`,
}

// newWeb serves a registry, the stub at /mcp, and the stub behind an OAuth login at /locked.
// It adds a line to the file log for each request.
func newWeb(log string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		appendLine(log, fmt.Sprint(r.Method, " ", r.URL, " ", r.Header, " ", string(body)))
		self := "http://" + r.Host
		path := r.URL.Path
		document := webDocuments[path]
		if name, ok := strings.CutPrefix(path, "/v0.1/servers/"); ok {
			name = strings.TrimSuffix(name, "/versions/latest")
			document = gjson.Get(webListings, `#(server.name=="`+name+`")`).Raw
		}
		w.Header().Set("Content-Type", "application/json")
		switch {
		case document != "":
			fmt.Fprint(w, strings.ReplaceAll(document, "$WEB", self))
		case path == "/authorize":
			back := url.Values{"code": {"granted"}, "state": {r.URL.Query().Get("state")}}
			http.Redirect(w, r, r.URL.Query().Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
		case path == "/locked" && r.Header.Get("Authorization") != "Bearer let-me-in":
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		case path != "/mcp" && path != "/locked":
			http.NotFound(w, r)
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !gjson.GetBytes(body, "id").Exists():
			w.WriteHeader(http.StatusAccepted)
		default:
			fmt.Fprint(w, stubReply(gjson.ParseBytes(body), nil))
		}
	}))
}
