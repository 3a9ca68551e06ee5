package mcpserve

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxSessions = 1000 // for each token
	sessionIdle = 30 * time.Minute
)

// ServeOn serves Streamable HTTP until ctx ends, which cancels the requests that are running.
func (r *Relay) ServeOn(ctx context.Context, e *Endpoint) error {
	s := &sessions{relay: r, endpoint: e, life: ctx, limit: maxSessions, idle: sessionIdle}
	defer s.closeAll()
	e.keyring.onRevoke(s.endAllOf)
	routes := http.NewServeMux()
	routes.Handle("/mcp", s)
	return e.serve(ctx, routes, func(context.Context) {})
}

// sessions are the clients on HTTP.
type sessions struct {
	relay    *Relay
	endpoint *Endpoint
	life     context.Context
	limit    int
	idle     time.Duration

	mu      sync.Mutex
	open    map[sessionKey]*httpSession
	closing sync.WaitGroup
}

// A sessionKey binds a session to its token. The stateless revision has no id.
type sessionKey struct{ token, id string }

type httpSession struct {
	client   *client
	requests int // that are open; it is idle without any
	expiry   *time.Timer
}

// enter returns the client for key, or nil if there is none and none can be made. leave ends the visit.
func (s *sessions) enter(key sessionKey, create bool) (c *client, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := s.open[key]
	if session == nil {
		if !create || s.life.Err() != nil {
			return nil, nil
		}
		count, shared := s.usedBy(key.token)
		if key.id != "" && count >= s.limit {
			return nil, nil
		}
		if s.open == nil {
			s.open = map[sessionKey]*httpSession{}
		}
		session = &httpSession{client: s.relay.newClient(s.life)}
		session.client.shared = true
		session.client.token = key.token
		session.client.anonymous = key == sessionKey{}
		session.client.slots.account = cmp.Or(shared, session.client.slots.account)
		session.expiry = time.AfterFunc(s.idle, func() { s.end(key, true) })
		s.open[key] = session
	}
	session.requests++
	return session.client, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		session.requests--
		if s.open[key] == session {
			session.expiry.Reset(s.idle)
		}
	}
}

// usedBy returns how many sessions a token has, and their account if it has any client. The caller holds mu.
func (s *sessions) usedBy(token string) (count int, shared *account) {
	for key, session := range s.open {
		if key.token != token {
			continue
		}
		shared = session.client.slots.account
		if key.id != "" {
			count++
		}
	}
	return count, shared
}

func (s *sessions) end(key sessionKey, onlyIfIdle bool) {
	s.mu.Lock()
	session := s.open[key]
	if session == nil || onlyIfIdle && session.requests > 0 {
		s.mu.Unlock()
		return
	}
	delete(s.open, key)
	session.expiry.Stop()
	s.closing.Add(1)
	s.mu.Unlock()
	defer s.closing.Done()
	session.client.close()
}

func (s *sessions) closeAll() {
	s.mu.Lock()
	for _, session := range s.open {
		session.expiry.Stop()
		s.closing.Go(session.client.close)
	}
	s.open = nil
	s.mu.Unlock()
	s.closing.Wait()
}

func (s *sessions) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, admitted := s.endpoint.admit(w, r)
	if !admitted {
		return
	}
	// The Host check stops DNS rebinding. So does a token, which lets a reverse proxy pass its own Host.
	if token == "" && !isLocal("http://"+r.Host) {
		http.Error(w, "this server answers only under a loopback name", http.StatusForbidden)
		return
	}
	key := sessionKey{token, r.Header.Get(mcp.HeaderSessionID)}
	switch {
	case r.Method == http.MethodPost:
		s.post(w, r, key)
	case key.id == "" || r.Method != http.MethodGet && r.Method != http.MethodDelete:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "send a POST, or a GET or DELETE for a session", http.StatusMethodNotAllowed)
	default:
		s.visit(w, key, false, func(c *client) {
			if r.Method == http.MethodDelete {
				s.end(key, false)
				return
			}
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(c.life, cancel)()
			out := &stream{w: w, hangUp: cancel}
			out.write("")
			c.forwardNews(ctx, out.send)
		})
	}
}

func (s *sessions) visit(w http.ResponseWriter, key sessionKey, create bool, serve func(*client)) {
	c, leave := s.enter(key, create)
	switch {
	case c != nil:
		defer leave()
		serve(c)
	case create:
		http.Error(w, fmt.Sprintf("the limit is %d sessions; end one first", s.limit), http.StatusServiceUnavailable)
	default:
		http.Error(w, "the session is unknown or has expired; initialize again", http.StatusNotFound)
	}
}

func (s *sessions) post(w http.ResponseWriter, r *http.Request, key sessionKey) {
	if !strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "application/json") {
		http.Error(w, "send Content-Type: application/json", http.StatusUnsupportedMediaType)
		return
	}
	body, arrived := readBody(w, r)
	if !arrived {
		return
	}
	q := &incoming{}
	var refused *envelope
	if !isBatch(body) {
		q, refused = parseRequest(body)
	}
	if refused == nil {
		refused = s.check(r.Header, q)
	}
	if refused != nil {
		reply(w, http.StatusBadRequest, refused)
		return
	}
	stateless := q.modern() || mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	begins := q.method == string(mcp.MethodInitialize) && q.id != ""
	switch {
	case stateless && isBatch(body):
		reply(w, http.StatusBadRequest, q.fail(mcp.INVALID_REQUEST, noBatches))
		return
	case stateless && (q.id == "" || q.method == ""):
		// Programs that share a token may use the same ids, so only hanging up cancels.
		w.WriteHeader(http.StatusAccepted)
		return
	case stateless:
		key.id = ""
	case begins:
		key.id = rand.Text()
	case key.id == "":
		reply(w, http.StatusBadRequest, q.fail(mcp.INVALID_REQUEST, "send initialize, and then its Mcp-Session-Id"))
		return
	}
	s.visit(w, key, stateless || begins, func(c *client) {
		if key.id != "" {
			w.Header().Set(mcp.HeaderSessionID, key.id)
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if refused := c.checkParamHeaders(ctx, r.Header, q); refused != nil {
			reply(w, http.StatusBadRequest, refused)
			return
		}
		out := &stream{w: w, hangUp: cancel}
		var answer any
		if work := c.receive(ctx, ctx, body); work != nil {
			answer = work(out.send)
		}
		out.finish(q, answer)
	})
}

// check returns the answer to a request that may not open or use a session, and otherwise nil.
func (s *sessions) check(header http.Header, q *incoming) *envelope {
	revision := header.Get(mcp.HeaderProtocolVersion)
	switch {
	case q.id == "" || q.method == "":
		return nil
	case q.modern() && revision != q.revision:
		return q.fail(mcp.HEADER_MISMATCH, mcp.HeaderProtocolVersion+" must be the revision in _meta")
	case !q.modern() && mcp.IsModernProtocol(revision):
		return q.fail(mcp.INVALID_PARAMS, "_meta lacks "+mcp.MetaKeyProtocolVersion)
	case !q.modern() && revision != "" && !mcp.IsValidProtocolVersion(revision):
		return q.fail(mcp.INVALID_REQUEST, mcp.HeaderProtocolVersion+" names an unknown revision")
	}
	if refused := s.relay.refusal(q); refused != nil {
		return refused
	}
	err := mcp.ValidateStandardHeaders(header.Get, q.revision, mcp.MCPMethod(q.method), json.RawMessage(q.params.Raw))
	if err != nil {
		return q.fail(mcp.HEADER_MISMATCH, err.Error())
	}
	return nil
}

// A stream is the response to one request: plain JSON, unless something precedes the answer.
type stream struct {
	w      http.ResponseWriter
	hangUp context.CancelFunc
	begun  bool
}

func (s *stream) write(text string) {
	if !s.begun {
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-cache")
		s.begun = true
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(answerWait)) // net/http's own writer supports it
	_, _ = io.WriteString(s.w, text)                         // Flush reports the failure
	if control.Flush() != nil {
		s.hangUp()
	}
}

func (s *stream) send(message any) {
	var line strings.Builder
	if writeLine(&line, message) == nil {
		s.write("event: message\ndata: " + line.String() + "\n")
	}
}

func (s *stream) finish(q *incoming, answer any) {
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(answerWait))
	switch {
	case answer != nil && s.begun:
		s.send(answer)
	case answer != nil:
		s.w.Header().Set("Content-Type", "application/json")
		s.w.WriteHeader(statusOf(q, answer))
		_ = writeLine(s.w, answer) // the client has gone
	case q.id != "" && q.method != "": // it was cancelled
		s.write("")
	case !s.begun:
		s.w.WriteHeader(http.StatusAccepted)
	}
}

// statusOf follows the newest revision, in which some errors have an HTTP status too.
func statusOf(q *incoming, answer any) int {
	message, _ := answer.(*envelope)
	switch {
	case !q.modern() || message == nil || message.Error == nil:
		return http.StatusOK
	case message.Error.Code == mcp.METHOD_NOT_FOUND:
		return http.StatusNotFound
	}
	switch message.Error.Code {
	case mcp.PARSE_ERROR, mcp.INVALID_REQUEST, mcp.INVALID_PARAMS, mcp.HEADER_MISMATCH,
		mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
