package mcpserve

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
)

const (
	headerWait  = 10 * time.Second
	bodyWait    = time.Minute
	answerWait  = 2 * time.Minute
	idleWait    = 2 * time.Minute
	stopWait    = 5 * time.Second
	maxHeaders  = 64 << 10
	maxRequests = 64 // running at once; more wait their turn
	maxStreams  = 256
)

// An Endpoint is a bound address, and the tokens of which its clients must show one.
type Endpoint struct {
	listener   net.Listener
	needsToken bool
	keyring    keyring
}

// Listen binds address, where a port alone means loopback. Any other interface needs a token.
func Listen(address string, tokens ...string) (*Endpoint, error) {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return token == "" })
	resolved, err := resolveAddress(address)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("%q is not an address: %w", address, err),
			"give --http a port such as 8080, or HOST:PORT")
	}
	if !resolved.IP.IsLoopback() && len(tokens) == 0 {
		return nil, fault.Usage(
			fmt.Errorf("%s can be reached from other machines, so it needs a bearer token", address),
			"set AGENTCHAT_SERVE_TOKEN or --token-file, or give just a port to stay on loopback")
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fault.WithHint(err, "choose another port, or 0 for any free one")
	}
	return &Endpoint{listener: listener, needsToken: len(tokens) > 0, keyring: keyring{tokens: tokens}}, nil
}

func resolveAddress(address string) (*net.TCPAddr, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = "127.0.0.1:" + port
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err == nil && strings.HasSuffix(address, ":") {
		return nil, errors.New("it has no port")
	}
	return resolved, err
}

// URL is where clients connect.
func (e *Endpoint) URL() string { return "http://" + e.listener.Addr().String() + "/mcp" }

// ServeOn serves stateless Streamable HTTP until ctx ends, and then lets running requests finish.
func (s *Server) ServeOn(ctx context.Context, e *Endpoint) error {
	protocol := server.NewStreamableHTTPServer(s.core,
		server.WithStateLess(true), server.WithMaxRequestBodyBytes(maxMessage),
		// The Host check stops DNS rebinding. So does a token, which lets a reverse proxy pass its own Host.
		server.WithDisableLocalhostProtection(e.needsToken),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler))) // it logs each client that hangs up
	routes := http.NewServeMux()
	routes.Handle("POST /mcp", &gate{
		server:   s,
		next:     protocol,
		endpoint: e,
		requests: make(chan struct{}, maxRequests),
		streams:  make(chan struct{}, maxStreams),
	})
	return e.serve(ctx, routes, func(grace context.Context) { _ = protocol.Shutdown(grace) }) // ends the subscriptions
}

// serve serves routes until ctx ends. Then it calls stopping, and gives running requests a moment.
func (e *Endpoint) serve(ctx context.Context, routes http.Handler, stopping func(grace context.Context)) error {
	web := &http.Server{
		Handler: refuseForeignPages(routes), MaxHeaderBytes: maxHeaders,
		ReadHeaderTimeout: headerWait, ReadTimeout: bodyWait, WriteTimeout: answerWait, IdleTimeout: idleWait,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(e.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWait)
	defer cancel()
	web.RegisterOnShutdown(func() { stopping(grace) })
	if err := web.Shutdown(grace); err != nil {
		return web.Close()
	}
	return nil
}

func refuseForeignPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && !isLocal(origin) {
			http.Error(w, "pages from other origins may not use this server", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isLocal(origin string) bool {
	page, err := url.Parse(origin)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(page.Hostname()) // a name gives the zero address
	return ip.IsLoopback() || page.Hostname() == "localhost"
}

// A gate admits requests to the library's handler.
type gate struct {
	server            *Server
	next              http.Handler
	endpoint          *Endpoint
	requests, streams chan struct{}
}

// admit returns the token that r shows, which is "" if none is needed. If r may not enter, it answers r.
func (e *Endpoint) admit(w http.ResponseWriter, r *http.Request) (token string, admitted bool) {
	if !e.needsToken {
		return "", true
	}
	scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	for _, token := range e.keyring.current() {
		if strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(shown), []byte(token)) == 1 {
			return token, true
		}
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	http.Error(w, "send the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
	return "", false
}

// readBody returns r's body. If that is too large or does not arrive, it answers r.
func readBody(w http.ResponseWriter, r *http.Request) (body []byte, arrived bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		reply(w, http.StatusRequestEntityTooLarge, oversize(body))
	} else if err != nil {
		http.Error(w, "the body did not arrive", http.StatusBadRequest)
	}
	return body, err == nil
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, admitted := g.endpoint.admit(w, r); !admitted {
		return
	}
	body, arrived := readBody(w, r)
	if !arrived {
		return
	}
	g.server.log("receive", body)
	w = loggedResponse{w, g.server}
	if isBatch(body) {
		g.batch(w, r, body)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	g.route(w, r, body)
}

// route serves the one message that is r's body.
func (g *gate) route(w http.ResponseWriter, r *http.Request, body []byte) {
	switch mcp.MCPMethod(gjson.GetBytes(body, "method").Str) {
	case mcp.MethodNotificationCancelled:
		// With no sessions the library would cancel any client's request of that id. Hanging up cancels.
		w.WriteHeader(http.StatusAccepted)
	case mcp.MethodSubscriptionsListen:
		g.stream(w, r)
	default:
		g.request(w, r)
	}
}

func (g *gate) request(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), answerWait)
	defer cancel()
	select {
	case g.requests <- struct{}{}:
		defer func() { <-g.requests }()
		g.next.ServeHTTP(w, r.WithContext(ctx))
	case <-ctx.Done():
		http.Error(w, "the server is busy; try again", http.StatusServiceUnavailable)
	}
}

// stream serves a request that stays open until the client or the server leaves.
func (g *gate) stream(w http.ResponseWriter, r *http.Request) {
	select {
	case g.streams <- struct{}{}:
		defer func() { <-g.streams }()
	default:
		reason := fmt.Sprintf("the limit is %d open subscriptions; end one first", maxStreams)
		http.Error(w, reason, http.StatusServiceUnavailable)
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // net/http's own writer supports it
	g.next.ServeHTTP(w, r)
}

func reply(w http.ResponseWriter, status int, message any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(message) // the client has gone
}
