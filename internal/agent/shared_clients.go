package agent

import (
	"sync"

	"agentchat/internal/config"
	"agentchat/internal/model"
)

// sharedClients let the many conversations of a flow or a test run use one fetched key. A client holds such a key
// and renews it, so one of their own each would run apiKeyCommand each time.
type sharedClients struct {
	byModel sync.Map // a *model.Client for each model's name; a run has one endpoint
}

// share returns the client to use in place of fresh, which was made for settings. s may be nil.
func (s *sharedClients) share(fresh *model.Client, settings config.Resolved) *model.Client {
	if s == nil || settings.Model.APIKeyCommand == "" {
		return fresh
	}
	client, _ := s.byModel.LoadOrStore(settings.Model.Name, fresh)
	return client.(*model.Client)
}
