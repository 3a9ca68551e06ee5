package oauth

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// withResource returns a request for a token or a registration with resource in its body.
// The library can name only the resource that the server's metadata gives.
func withResource(request *http.Request, resource string) (*http.Request, error) {
	read, err := io.ReadAll(request.Body)
	_ = request.Body.Close()
	if err != nil {
		return nil, err
	}
	var body string
	if request.Header.Get("Content-Type") == "application/json" {
		fields := rawjson.Members(gjson.ParseBytes(read))
		fields.Set("resource", string(rawjson.Encode(resource)))
		body = fields.String()
	} else {
		body = setResource(string(read), resource)
	}
	changed, err := http.NewRequestWithContext(
		request.Context(), request.Method, request.URL.String(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	changed.Header = request.Header
	return changed, nil
}

// setResource takes and returns an encoded query or form.
func setResource(query, resource string) string {
	values, _ := url.ParseQuery(query) // the library encoded it
	values.Set("resource", resource)
	return values.Encode()
}
