package tools

import (
	"encoding/json"
	"fmt"

	"agentchat/internal/base/rawjson"
)

// ConfinementKey carries a Confinement to our own server, in the _meta of a call.
const ConfinementKey = "agentchat/confinement"

// A sentConfinement has bytes for paths, since JSON would change a name that is not UTF-8 and so leave its file open.
type sentConfinement struct {
	ReadOnly [][]byte `json:"readOnly"`
	Hidden   [][]byte `json:"hidden"`
}

// Meta returns the value for ConfinementKey.
func (c *Confinement) Meta() any {
	return sentConfinement{convert[[]byte](c.ReadOnly), convert[[]byte](c.Hidden)}
}

// ConfinementIn reads what Meta gave. It returns nil if meta has none.
func ConfinementIn(meta map[string]any) (*Confinement, error) {
	value, found := meta[ConfinementKey]
	if !found {
		return nil, nil
	}
	var sent sentConfinement
	if err := json.Unmarshal(rawjson.Encode(value), &sent); err != nil {
		return nil, fmt.Errorf("%s is not valid: %w", ConfinementKey, err)
	}
	return &Confinement{ReadOnly: convert[string](sent.ReadOnly), Hidden: convert[string](sent.Hidden)}, nil
}

func convert[To, From string | []byte](paths []From) (converted []To) {
	for _, path := range paths {
		converted = append(converted, To(path))
	}
	return converted
}
