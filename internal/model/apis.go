package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/model/anthropic"
	"agentchat/internal/model/completions"
	"agentchat/internal/model/responses"
	"agentchat/internal/model/wire"
)

// apis has every API, by its name in --api.
var apis = map[string]wire.API{
	"chat":      completions.API{},
	"messages":  anthropic.API{},
	"responses": responses.API{},
}

const (
	defaultAPI  = "chat"
	fallbackAPI = "responses" // for a model that the default one turns away
	markedAPI   = "messages"  // takes cache marks at every endpoint
)

func checkAPI(name string) error {
	if name == "" || apis[name] != nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(apis))
	return fault.Usage(fmt.Errorf("unknown API %q", name), "use --api "+strings.Join(names, " or --api "))
}
