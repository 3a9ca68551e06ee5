package config

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
)

// ProfileServers returns the keys of the servers that a profile lists. It is nil if the profile has no list.
// They are not a field of Model, since "servers" at the top of the file is a server list.
func (f *File) ProfileServers(profile string) (keys []string, _ error) {
	list := rawjson.Members(gjson.GetBytes(f.JSON, "profiles")).Get(profile).Get("servers")
	if !list.Exists() || json.Unmarshal([]byte(list.Raw), &keys) == nil {
		return keys, nil
	}
	err := fmt.Errorf(`%s: "servers" of the profile %s is not a list of keys`, f.Path, profile)
	return nil, fault.Usage(err, `write it like "servers": ["files", "git"]`)
}
