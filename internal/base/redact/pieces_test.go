package redact

import (
	"encoding/base64"
	"strings"
	"testing"
)

const longKey = "sk-proj-Zq7xW2pL9vK4mT8rB6nYc3Hd5Jf1Gs0A"

func TestALargePieceOfAKeyIsRemoved(t *testing.T) {
	var r Redactor
	r.AddKey(longKey)
	r.AddKey("sk-xxxxxxxxxxxxxxxxxxxxxxxx")
	for pad := range 9 {
		before := strings.Repeat(" ", pad)
		for _, piece := range []string{longKey[:16], longKey[5:25], longKey[len(longKey)-17:]} {
			if got := r.Text(before + piece + "…"); got != before+KeyMark+"…" {
				t.Errorf("%s became %s", piece, got)
			}
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(before + longKey))
		if got := r.Text(encoded); !strings.Contains(got, KeyMark) || len(got) > 2*pad+len(KeyMark)+8 {
			t.Errorf("%s became %s", encoded, got)
		}
	}
	const plain = "keys begin with sk-proj- or are xxxxxxxxxxxxxxxxxxxx"
	if got := r.Text(plain); got != plain {
		t.Errorf("got %s", got)
	}
}

func TestNoExcerptShowsAnyOfAKey(t *testing.T) {
	var r Redactor
	r.AddKey(longKey)
	written := r.Fingerprints().String()
	keys := ParseFingerprints(written)
	data := []byte("<<" + longKey + ">>")
	for start := range data {
		for end := start + 1; end <= len(data); end++ {
			if got := strings.Trim(string(keys.Excerpt(data, start, end)), "<>"); got != "" && got != KeyMark {
				t.Fatalf("%d to %d gave %s", start, end, got)
			}
		}
	}
}
