package form

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

const (
	maxFormSchemas     = 32
	maxFormSchemaBytes = 256 << 10
)

// Schemas keeps a server's latest forms as it wrote them, because the library sorts their fields by name.
type Schemas struct {
	mu     sync.Mutex
	latest []string
}

// Note keeps the forms in a message or a batch: those of requests, and those of results that need input.
func (f *Schemas) Note(data []byte) {
	if !bytes.Contains(data, []byte(`"requestedSchema"`)) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	keep := func(_, request gjson.Result) bool {
		written := request.Get("params.requestedSchema").Raw
		if written != "" && len(written) <= maxFormSchemaBytes {
			f.latest = append(f.latest, strings.Clone(written))
		}
		return true
	}
	for _, message := range gjson.ParseBytes(data).Array() {
		keep(gjson.Result{}, message)
		message.Get("result.inputRequests").ForEach(keep)
	}
	f.latest = slices.Delete(f.latest, 0, max(0, len(f.latest)-maxFormSchemas))
}

// AsWritten returns the text from which the library decoded a schema, or else the schema encoded anew.
func (f *Schemas) AsWritten(decoded any) json.RawMessage {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, written := range slices.Backward(f.latest) {
		var candidate any
		err := json.Unmarshal([]byte(written), &candidate)
		if err == nil && reflect.DeepEqual(candidate, decoded) {
			return json.RawMessage(written)
		}
	}
	return rawjson.Encode(decoded)
}
