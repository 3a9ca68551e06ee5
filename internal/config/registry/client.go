package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

const (
	official   = "https://registry.modelcontextprotocol.io"
	maxAnswer  = 4 << 20
	maxPages   = 50
	maxResults = 200
	maxWait    = 30 * time.Second
	searchHint = "`agentchat mcp search WORDS` shows the names"
)

var (
	serverName  = textutil.Pattern(`^[a-zA-Z0-9.-]{1,200}/[a-zA-Z0-9._-]{1,200}$`)
	errNotFound = errors.New("it answered 404 Not Found")
)

// A Client reads one registry.
type Client struct{ base *url.URL }

// New returns a client of the registry at address or, if that is "", of the official one.
func New(address string) (*Client, error) {
	address = strings.TrimRight(cmp.Or(address, official), "/")
	base, err := url.Parse(strings.TrimSuffix(address, "/v0.1"))
	if err != nil || !isWeb(base) || base.RawQuery != "" {
		return nil, fault.Usage(errors.New("AGENTCHAT_REGISTRY is not a plain http or https address"),
			"set it like https://registry.example.com, or unset it for the official registry")
	}
	return &Client{base}, nil
}

func isWeb(u *url.URL) bool { return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" }

// Search returns the latest version of each server that has one of the words in its name, and all of them in its
// name, title or description. It reports whether a limit cut the search short.
func (c *Client) Search(ctx context.Context, words []string) (found []Listing, cut bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	s := search{client: c, words: words, names: map[string]bool{}}
	for _, word := range words { // the registry looks for one piece of a name
		if err := s.follow(ctx, word); err != nil {
			return nil, false, c.failure(err)
		}
	}
	return s.found, s.cut, nil
}

type search struct {
	client *Client
	words  []string
	names  map[string]bool
	found  []Listing
	cut    bool
}

func (s *search) follow(ctx context.Context, word string) error {
	query := url.Values{"search": {word}, "version": {"latest"}, "limit": {"100"}}
	cursors := map[string]bool{}
	for len(cursors) < maxPages && len(s.found) < maxResults {
		var page struct {
			Servers  []Listing
			Metadata struct {
				NextCursor string
				Count      *int
			}
		}
		if err := s.client.get(ctx, "?"+query.Encode(), &page); err != nil {
			return err
		}
		if page.Servers == nil && page.Metadata.Count == nil && len(cursors) == 0 {
			return errors.New("its answer has no list of servers")
		}
		for _, listing := range page.Servers {
			s.add(listing)
		}
		next := page.Metadata.NextCursor
		if next == "" {
			return nil
		}
		if cursors[next] {
			break
		}
		cursors[next] = true
		query.Set("cursor", next)
	}
	s.cut = true
	return nil
}

func (s *search) add(listing Listing) {
	server := listing.Server
	text := strings.ToLower(server.Name + " " + server.Title + " " + server.Description)
	missing := slices.ContainsFunc(s.words, func(word string) bool {
		return !strings.Contains(text, strings.ToLower(word))
	})
	if missing || listing.deleted() || listing.superseded() || s.names[server.Name] {
		return
	}
	if len(s.found) == maxResults {
		s.cut = true
		return
	}
	s.names[server.Name] = true
	listing.Server = Server{ // only what a list shows is kept, so that memory stays small
		Name:        textutil.Brief(server.Name, 200),
		Version:     textutil.Brief(server.Version, 30),
		Description: textutil.Brief(server.Description, 100),
	}
	s.found = append(s.found, listing)
}

// Latest returns the latest version of the server with this name.
func (c *Client) Latest(ctx context.Context, name string) (Listing, error) {
	var listing Listing
	if !serverName().MatchString(name) {
		return listing, fault.Usage(fmt.Errorf("%q is not a full name, such as com.example/birds", name), searchHint)
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	err := c.get(ctx, "/"+url.PathEscape(name)+"/versions/latest", &listing)
	switch {
	case errors.Is(err, errNotFound):
		return listing, fault.WithHint(fmt.Errorf("the registry has no server called %s", name), searchHint)
	case err != nil:
		return listing, c.failure(err)
	case !strings.EqualFold(listing.Server.Name, name):
		return listing, c.failure(fmt.Errorf("asked for %s, it described %s", name, quote(listing.Server.Name)))
	case listing.deleted():
		return listing, fault.WithHint(fmt.Errorf("%s was deleted from the registry", name),
			"it may have been harmful; look for another with `agentchat mcp search WORDS`")
	}
	return listing, nil
}

func (c *Client) get(ctx context.Context, rest string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base.String()+"/v0.1/servers"+rest, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	client := http.Client{CheckRedirect: c.checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the URL
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return errNotFound
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(store.UncheckedText(response.Body), maxAnswer+1))
	if err != nil {
		return err
	}
	if len(body) > maxAnswer {
		return fmt.Errorf("its answer is over %d MiB", maxAnswer>>20)
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return fmt.Errorf("its answer is not a registry's JSON: %s", textutil.Brief(err.Error(), 200))
	}
	return nil
}

func (c *Client) checkRedirect(next *http.Request, before []*http.Request) error {
	if next.URL.Scheme != c.base.Scheme || next.URL.Host != c.base.Host {
		return fmt.Errorf("it redirects to another site, %s", quote(next.URL.Scheme+"://"+next.URL.Host))
	}
	if len(before) > 5 {
		return errors.New("it redirects more than 5 times")
	}
	return nil
}

func (c *Client) failure(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it took more than %s", maxWait)
	}
	err = fmt.Errorf("cannot read the registry at %s: %w", c.base.Redacted(), err)
	return fault.WithHint(err, "try again later, or check your connection and AGENTCHAT_REGISTRY")
}

// quote makes a registry's text fit for one line of a message.
func quote(text string) string { return `"` + textutil.Visible(textutil.Brief(text, 100)) + `"` }
