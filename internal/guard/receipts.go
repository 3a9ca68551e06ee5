package guard

import (
	"encoding/json"
	"os"
	"path/filepath"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

const receiptVersion = 1

// A receipt records that a Review withheld nothing of what a server offered. It is kept with the guard's own files,
// apart from the cache that it vouches for.
type receipt struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"` // of all that was offered
	Pins    string `json:"pins"`   // the stamp of the file that it was compared with; "" with pins off
	Clean   bool   `json:"clean"`  // the pins and the scan had nothing to say, whatever the rules hide
}

func (p *Policy) receiptFile(s *server) string {
	return filepath.Join(p.options.ReceiptDir, store.Digest(s.origin.ID+"\n"+s.settings.Key)+".json")
}

// findReceipt returns the receipt for digest, if the pins are still those that it was made with.
func (p *Policy) findReceipt(s *server, digest string) (found receipt, holds bool) {
	if p.options.ReceiptDir == "" || digest == "" {
		return found, false
	}
	data, err := os.ReadFile(p.receiptFile(s))
	if err != nil || json.Unmarshal(data, &found) != nil {
		return found, false
	}
	samePins := p.options.PinDir == "" || found.Pins != "" && found.Pins == p.pins.stamp(s)
	return found, found.Version == receiptVersion && found.Digest == digest && samePins
}

// WasAccepted reports whether an earlier run accepted the offer with this digest from the entry called key.
func (p *Policy) WasAccepted(origin *tools.Server, key, digest string) bool {
	_, holds := p.findReceipt(&server{origin: origin, settings: Settings{Key: key}}, digest)
	return holds
}

// newReceipt sums up a full Review. It returns nil if anything was withheld. The caller holds mu.
func (p *Policy) newReceipt(s *server, digest string, w withheld, reviewed []*tools.Tool) *receipt {
	if p.options.ReceiptDir == "" || digest == "" || w.all || w.instructions {
		return nil
	}
	clean := !s.flagged && len(s.changes) == 0
	for _, tool := range reviewed {
		if tool.Changed {
			return nil
		}
		// Of a denied tool the user was told nothing, but the next run may have other rules.
		if tool.Hidden && (s.pins.lacks(tool) || Scan(string(tool.Definition)) != "") {
			clean = false
		}
	}
	return &receipt{Version: receiptVersion, Digest: digest, Pins: s.pinStamp, Clean: clean}
}

// A Receipt lets a later run offer the same definitions without starting their server or checking them again.
type Receipt struct {
	path    string
	content receipt
}

// Save stores r.
func (r *Receipt) Save() error { return store.Write(r.path, rawjson.Encode(r.content)) }
