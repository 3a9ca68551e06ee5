package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/config"
)

// forProfile leaves out the servers that the profile does not list. Those that the command line names always stay.
func (e *Env) forProfile(options ServerOptions, servers []config.Server, named []string) ([]config.Server, error) {
	keys, err := e.File.ProfileServers(options.Profile)
	if err != nil || keys == nil || options.OnlyNamed {
		return servers, err
	}
	var known []string
	for _, server := range servers {
		known = append(known, server.Spec.Name)
	}
	for _, key := range keys {
		if !slices.Contains(known, key) {
			err := fmt.Errorf("%s: the profile %s lists the server %q, which is unknown",
				e.File.Path, options.Profile, key)
			return nil, fault.Usage(err, "the servers' keys are: "+cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return slices.DeleteFunc(servers, func(server config.Server) bool {
		return !slices.Contains(keys, server.Spec.Name) && !slices.Contains(named, server.Spec.Name)
	}), nil
}
