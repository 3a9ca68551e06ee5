package model

import (
	"errors"
	"net/http"
)

// sendWithKey is send with the key. Fetched keys expire, so one that is refused is fetched once more.
func (c *connection) sendWithKey(request *http.Request, body *requestBody) (*http.Response, error) {
	query := request.URL.RawQuery
	if c.settings.FetchKey == nil {
		if c.settings.Key != "" {
			c.setKey(request, c.settings.Key)
		}
		return c.send(request, query, body)
	}
	if key := c.fetchedKey.Load(); key != nil {
		c.setKey(request, *key)
		response, err := c.send(request.Clone(request.Context()), query, body)
		failed, isFailure := errors.AsType[*failure](err)
		if !isFailure || failed.api.HTTPStatusCode != http.StatusUnauthorized {
			return response, err
		}
	}
	c.fetchedKey.Store(nil)
	key, err := c.settings.FetchKey(request.Context())
	if err != nil {
		return nil, err
	}
	c.secrets.AddAnyKey(key)
	c.fetchedKey.Store(&key)
	c.setKey(request, key)
	return c.send(request, query, body)
}

func (c *connection) setKey(request *http.Request, key string) {
	c.authorize(request.Header, key)
	if _, wanted := request.Header["X-Api-Key"]; wanted {
		request.Header.Set("X-Api-Key", key)
	}
}
