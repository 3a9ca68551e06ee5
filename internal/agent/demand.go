package agent

import (
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/trace"
)

// remember keeps a listing that the guard has accepted, so that its server can sleep next time.
// If that fails, the server only starts at once.
func (h *Host) remember(listing *mcpbridge.Listing, receipt *guard.Receipt) {
	if receipt == nil || listing.IsCached() {
		return
	}
	err := listing.Save(h.env.Secrets)
	if err == nil {
		err = receipt.Save()
	}
	if err != nil && listing.Server.Spec.OnDemand {
		h.sayOnce.Sayf(trace.Note, "%s cannot start on demand, since it is not cached: %v", listing.Origin.Name, err)
	}
}

// rememberOthers does that for the servers that are not on demand, whose start must not wait for it.
func (h *Host) rememberOthers() {
	if h.options.Guard.NoPin { // the receipt would replace one that the pins vouch for
		return
	}
	c := h.Catalogue
	c.mu.Lock()
	defer c.mu.Unlock()
	for listing, reviewed := range c.reviewed {
		if !listing.Server.Spec.OnDemand && !reviewed.WasKnown {
			h.remember(listing, reviewed.Receipt)
		}
	}
}

// reviewWoken has what a server now offers checked, and the user told, before its first call is sent.
func (h *Host) reviewWoken() { h.Catalogue.current() }
