package form

import (
	"encoding/json"
	"testing"
)

func TestAFormInAResultKeepsItsOrder(t *testing.T) {
	const written = `{"type":"object","properties":{"zone":{"type":"string"},"pet":{"type":"string"}}}`
	var forms Schemas
	forms.Note([]byte(`{"result":{"inputRequests":{"q":{"params":{"requestedSchema":` + written + `}}}}}`))
	var decoded any
	if err := json.Unmarshal([]byte(written), &decoded); err != nil {
		t.Fatal(err)
	}
	if got := string(forms.AsWritten(decoded)); got != written {
		t.Errorf("got %s", got)
	}
}
