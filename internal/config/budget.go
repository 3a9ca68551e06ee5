package config

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// A Budget is the config file's values for the budget flags. They stay raw, since each is read as its flag is.
type Budget struct {
	MaxSteps     json.RawMessage `json:"maxSteps"`
	MaxRepeats   json.RawMessage `json:"maxRepeats"`
	ToolBudget   json.RawMessage `json:"toolBudget"`
	ResultBudget json.RawMessage `json:"resultBudget"`
}

// BudgetOf returns the budget at the top of the file, overridden by the profile's. "" is the default profile.
func (f *File) BudgetOf(profile string) (budget Budget) {
	own := rawjson.Members(gjson.GetBytes(f.JSON, "profiles")).Get(cmp.Or(profile, f.Profile))
	_ = json.Unmarshal(rawjson.Encode(f.Budget), &budget) // a copy, since decoding reuses the bytes
	_ = json.Unmarshal([]byte(own.Raw), &budget)          // there may be no such profile
	return budget
}
