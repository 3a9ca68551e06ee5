package mcpbridge

import (
	"encoding/json"
	"hash/maphash"
	"strconv"
	"strings"

	"agentchat/internal/base/rawjson"
)

// A valueIndex is the hash of every value in a result's structured content. It finds the text
// blocks that only repeat one, in linear time: some servers write a block for each item of a list.
type valueIndex struct {
	seed   maphash.Seed
	whole  uint64
	values map[uint64]bool
}

// indexValues returns nil if there is no structured content.
func indexValues(structured json.RawMessage) *valueIndex {
	if structured == nil {
		return nil
	}
	x := &valueIndex{seed: maphash.MakeSeed(), values: map[uint64]bool{}}
	x.whole = x.hash(rawjson.Decode(structured), true)
	return x
}

// withoutRepeats returns what text says that the structured content does not.
func (x *valueIndex) withoutRepeats(text string) string {
	if x == nil {
		return text
	}
	if x.values[x.hash(text, false)] {
		return ""
	}
	parsed := rawjson.Decode([]byte(text))
	if parsed != nil && x.values[x.hash(parsed, false)] {
		return ""
	}
	// A sentence around a copy of the data keeps the sentence.
	start := strings.IndexAny(text, "{[")
	end := strings.LastIndexAny(text, "}]") + 1
	if 0 <= start && start < end && x.hash(rawjson.Decode([]byte(text[start:end])), false) == x.whole {
		return strings.TrimSpace(text[:start] + text[end:])
	}
	return text
}

// hash is the same for values that differ only in key order, outer spaces or the spelling of a number.
func (x *valueIndex) hash(value any, record bool) (sum uint64) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			sum += maphash.Comparable(x.seed, [2]uint64{maphash.String(x.seed, key), x.hash(member, record)})
		}
	case []any:
		sum = 1
		for _, item := range value {
			sum = maphash.Comparable(x.seed, [2]uint64{sum, x.hash(item, record)})
		}
	case string:
		sum = maphash.String(x.seed, strings.TrimSpace(value))
	case json.Number:
		if real, err := value.Float64(); err == nil && strings.ContainsAny(string(value), ".eE") {
			value = json.Number(strconv.FormatFloat(real, 'f', -1, 64))
		}
		sum = maphash.String(x.seed, string(value))
	default:
		sum = maphash.Comparable(x.seed, value)
	}
	if record {
		x.values[sum] = true
	}
	return sum
}
