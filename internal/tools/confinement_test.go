package tools

import (
	"encoding/json"
	"reflect"
	"testing"

	"agentchat/internal/base/rawjson"
)

func TestAConfinementArrivesUnchanged(t *testing.T) {
	sent := &Confinement{ReadOnly: []string{"/a/\xff"}, Hidden: []string{"/a/.env"}}
	var meta map[string]any
	if err := json.Unmarshal(rawjson.Encode(map[string]any{ConfinementKey: sent.Meta()}), &meta); err != nil {
		t.Fatal(err)
	}
	if got, err := ConfinementIn(meta); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ConfinementIn(map[string]any{ConfinementKey: "yes"}); err == nil {
		t.Error("a confinement that cannot be read was accepted")
	}
}
