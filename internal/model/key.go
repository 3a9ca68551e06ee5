package model

import (
	"errors"
	"net/http"
)

// sendWithKey is send for a key that has to be fetched. Such keys expire, so one that is refused is fetched once more.
func (c *Client) sendWithKey(request *http.Request, body *requestBody) (*http.Response, error) {
	if c.settings.FetchKey == nil {
		return c.send(request, "", body)
	}
	if key := c.fetchedKey.Load(); key != nil {
		setKey(request, *key)
		response, err := c.send(request.Clone(request.Context()), "", body)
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
	setKey(request, key)
	return c.send(request, "", body)
}

func setKey(request *http.Request, key string) {
	request.Header.Set("Authorization", "Bearer "+key)
	if _, wanted := request.Header["X-Api-Key"]; wanted {
		request.Header.Set("X-Api-Key", key)
	}
}
