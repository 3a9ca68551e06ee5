package mcpserve

import (
	"slices"
	"sync"
)

// A keyring holds the tokens that an Endpoint takes now.
type keyring struct {
	mu      sync.Mutex
	tokens  []string
	revoked func(token string) // may be nil
}

func (k *keyring) current() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.tokens
}

func (k *keyring) onRevoke(revoked func(token string)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.revoked = revoked
}

// SetTokens replaces the tokens of an endpoint that was bound with some, and ends the sessions of those that are
// gone. With none, nobody is admitted.
func (e *Endpoint) SetTokens(tokens []string) {
	k := &e.keyring
	k.mu.Lock()
	before := k.tokens
	revoked := k.revoked
	k.tokens = tokens
	k.mu.Unlock()
	for _, token := range before {
		if revoked != nil && !slices.Contains(tokens, token) {
			revoked(token)
		}
	}
}

// endAllOf ends the sessions of a token, with their streams and calls.
func (s *sessions) endAllOf(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.open {
		if key.token == token {
			go s.end(key, false)
		}
	}
}
