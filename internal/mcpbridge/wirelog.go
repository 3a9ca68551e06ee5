package mcpbridge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/mcpbridge/oauth"
)

// A wireEntry is one line of the wire log: a message, text that is none, or an HTTP exchange.
type wireEntry struct {
	Time      time.Time `json:"time"`
	Server    string    `json:"server"`
	Direction string    `json:"direction"`
	Message   any       `json:"message,omitempty"`
	Raw       string    `json:"raw,omitempty"`
	Method    string    `json:"method,omitempty"`
	URL       string    `json:"url,omitempty"`
	Status    int       `json:"status,omitempty"`
	Error     string    `json:"error,omitempty"`
}

// A wireTap sees a server's messages as they were written: it logs them, and notices text that is not UTF-8.
type wireTap struct {
	server           *Server
	warnedOfEncoding atomic.Bool // since the server last started
}

func (w *wireTap) logWire(entry wireEntry) {
	s := w.server
	if s.options.Wire == nil {
		return
	}
	entry.Time = time.Now()
	entry.Server = cmp.Or(s.Spec.Name, s.Spec.Label()) // the name that it gives itself is known too late
	entry.URL = s.urlSecrets.Text(entry.URL)
	entry.Raw = s.urlSecrets.Text(entry.Raw)
	entry.Error = s.urlSecrets.Text(entry.Error)
	s.options.Wire(s.secrets.Text(string(rawjson.Encode(entry))))
}

func (w *wireTap) logSent(message any) { w.logWire(wireEntry{Direction: "send", Message: message}) }

// logReceived takes a line, an event or a body as the server wrote it, before anything is mended or dropped.
func (w *wireTap) logReceived(data []byte) {
	if w.server.options.Wire == nil {
		return
	}
	trimmed := bytes.TrimSpace(data)
	switch {
	case len(trimmed) == 0:
	case (isMessage(trimmed) || isBatch(trimmed)) && json.Valid(trimmed) && utf8.Valid(trimmed):
		w.logWire(wireEntry{Direction: "receive", Message: json.RawMessage(trimmed)})
	default:
		w.logWire(wireEntry{Direction: "receive", Raw: strings.TrimRight(string(data), "\r\n")})
	}
}

// logExchange leaves out headers and bodies, which is where codes and tokens travel.
func (w *wireTap) logExchange(direction string, request *http.Request, response *http.Response, err error) {
	entry := wireEntry{Direction: direction, Method: request.Method, URL: withoutSecrets(*request.URL)}
	if err != nil {
		entry.Error = unwrapTransport(err).Error()
	} else {
		entry.Status = response.StatusCode
	}
	w.logWire(entry)
}

// withoutSecrets hides every value of the query, since its name does not tell whether it is a secret.
func withoutSecrets(address url.URL) string {
	var query []string
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		if name, _, named := strings.Cut(pair, "="); named {
			query = append(query, name+"="+redact.LogMark)
		} else if pair != "" {
			query = append(query, redact.LogMark)
		}
	}
	address.RawQuery = strings.Join(query, "&")
	address.User = nil
	address.Fragment = ""
	return address.String()
}

// useLogin gives the server the login that is kept in dir, with its exchanges logged.
func (s *Server) useLogin(dir string) {
	s.login = oauth.New(s.Spec, dir, &s.secrets)
	s.login.Observe = func(request *http.Request, response *http.Response, err error) {
		s.tap.logExchange("login", request, response, err)
	}
}
