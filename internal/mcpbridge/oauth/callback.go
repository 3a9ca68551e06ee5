package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/timeout"
	"agentchat/internal/trace"
)

// loginWait is how long the user has in the browser.
const loginWait = 5 * time.Minute

// A callback is the loopback address to which the browser comes back from one login.
type callback struct {
	address, state string
	server         *http.Server
	answers        chan url.Values
}

// listenForCallback takes any free port if port is 0.
func listenForCallback(port int) (*callback, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fault.WithHint(err, `free the port, or change "callbackPort" in the server's entry`)
	}
	c := &callback{
		address: "http://" + listener.Addr().String() + "/callback",
		state:   rand.Text(),
		answers: make(chan url.Values, 1),
	}
	if port != 0 {
		c.address = fmt.Sprintf("http://localhost:%d/callback", port) // as registrations made for other hosts have it
	}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: requestWait}
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !c.accept(r.URL.Query()) {
		http.Error(w, "This is not the login that agentchat is waiting for.", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprintln(w, "agentchat has the answer. You can close this page and go back to the terminal.")
}

// accept takes the answer to this login. Any other is turned away, and the wait goes on.
func (c *callback) accept(query url.Values) bool {
	if query.Get("state") != c.state {
		return false
	}
	select {
	case c.answers <- query:
	default:
	}
	return true
}

// await sends the user to page, and returns the query that the browser brings back or the user pastes.
func (c *callback) await(ctx context.Context, user User, name, page string) (url.Values, error) {
	var asking sync.WaitGroup
	defer asking.Wait() // so that the terminal is free again
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := timeout.With(ctx, loginWait, fmt.Errorf("it was not finished within %s", loginWait))
	defer cancel()
	user.Events.Sayf(trace.Note, "to log in to %s, open this address:\n%s", name, page)
	if user.Browse != nil {
		go func() { // some browsers return only when they are closed
			if err := user.Browse(page); err != nil && ctx.Err() == nil {
				user.Events.Sayf(trace.Note, "no browser opened (%v); open the address yourself", err)
			}
		}()
	}
	if user.Ask != nil {
		asking.Go(func() {
			if c.askForPaste(ctx, user.Ask) != nil {
				stop(errors.New("it was cancelled"))
			}
		})
	}
	select {
	case answer := <-c.answers:
		return answer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *callback) askForPaste(ctx context.Context, user ask.Func) error {
	question := ask.Question{
		Text: locale.T("Waiting for the browser. If it is on another machine, it ends on a page that does not load: " +
			"paste that page's address."),
		Prompt: "Address:",
	}
	for {
		typed, err := user(ctx, question)
		if err != nil {
			return err
		}
		_, query, _ := strings.Cut(strings.Trim(typed, " \t\r\n\"'<>"), "?")
		query, _, _ = strings.Cut(query, "#")
		if values, _ := url.ParseQuery(query); c.accept(values) {
			return nil
		}
		question.Text = "That is not the answer to this login. Paste the whole address, which begins " + c.address
	}
}

// close lets the browser have its page first.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	_ = c.server.Close()
}
