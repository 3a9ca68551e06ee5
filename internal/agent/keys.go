package agent

import (
	"context"
	"sync"

	"agentchat/internal/config"
)

// fetchedKeys keeps what each apiKeyCommand last gave, so that the many conversations of a run share one key.
type fetchedKeys struct {
	mu        sync.Mutex // held while a command runs
	byCommand map[string]string
}

// keyFetcher returns what gets the key of one client, or nil if settings have no apiKeyCommand. A client asks again
// only when its key has been refused.
func (e *Env) keyFetcher(settings config.Resolved) func(context.Context) (string, error) {
	command := settings.Model.APIKeyCommand
	if command == "" {
		return nil
	}
	given := ""
	return func(ctx context.Context) (string, error) {
		e.keys.mu.Lock()
		defer e.keys.mu.Unlock()
		if e.keys.byCommand[command] == given || e.keys.byCommand[command] == "" {
			key, err := settings.RunKeyCommand(ctx)
			e.Secrets.AddKey(key)
			if err != nil {
				return "", err
			}
			e.keys.byCommand[command] = key
		}
		given = e.keys.byCommand[command]
		return given, nil
	}
}
