package config

import (
	"encoding/json"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

// entryKey includes the folder, since the same command may run another program elsewhere.
func entryKey(dir string, entry json.RawMessage) string {
	return "server " + store.Digest(string(rawjson.Compact(string(entry)))) + " in " + dir
}

// TrustsEntry reports whether the user has trusted a flow's server, exactly as entry gives it, in this folder.
func (f *Folder) TrustsEntry(entry json.RawMessage) (bool, error) {
	all, err := store.Load[trusted](f.trustFile, trustVersion)
	return all[entryKey(f.Dir, entry)] != "", err
}

// TrustEntry trusts a flow's server in the folder dir.
func (f *Folder) TrustEntry(dir string, entry json.RawMessage) error {
	return store.Update(f.trustFile, trustVersion, func(all *trusted) {
		if *all == nil {
			*all = trusted{}
		}
		(*all)[entryKey(dir, entry)] = store.Digest(string(entry))
	})
}
