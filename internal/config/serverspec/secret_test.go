package serverspec

import (
	"fmt"
	"strings"
	"testing"
)

func TestNeitherErrorNorLabelShowsASecret(t *testing.T) {
	for _, line := range []string{
		`TOKEN=s3cret x "open`, `TOKEN=s3cret`, `API-TOKEN=s3cret x`, `htp://h/?key=s3cret`, `https://h/?key=s3cret y`,
		`x --api-key s3cret`, `x --token=s3cret`, `x --header "Authorization: Bearer s3cret"`, `x postgres://u:s3cret@h/db`,
	} {
		spec, err := Parse(line)
		shown := fmt.Sprint(err)
		if err == nil {
			shown = spec.Label()
		}
		if strings.Contains(shown, "s3cret") {
			t.Errorf("%s: %s", line, shown)
		}
	}
}
