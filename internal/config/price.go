package config

import (
	"errors"

	"agentchat/internal/base/fault"
)

// A Price is what a model charges for a million tokens.
type Price struct {
	Input  float64  `json:"input"`
	Output float64  `json:"output"`
	Cached *float64 `json:"cached"` // nil if they cost as much as other input
}

// Check refuses a price that cannot be right. Having none is fine.
func (p *Price) Check() error {
	if p != nil && min(p.Input, p.Output, p.cached()) < 0 {
		return fault.Usage(errors.New("the model's price in the config file is negative"),
			`write it like "price": {"input": 0.4, "output": 1.6, "cached": 0.1}`)
	}
	return nil
}

// Of returns the cost of a request. The cached tokens are part of the input.
func (p *Price) Of(input, cached, output int) float64 {
	fresh := max(0, input-cached)
	return (float64(fresh)*p.Input + float64(cached)*p.cached() + float64(output)*p.Output) / 1e6
}

func (p *Price) cached() float64 {
	if p.Cached == nil {
		return p.Input
	}
	return *p.Cached
}

// Rename makes m the settings of another model, to which the price does not carry over.
func (m *Model) Rename(name string) {
	if name != m.Name {
		m.Price = nil
	}
	m.Name = name
}
