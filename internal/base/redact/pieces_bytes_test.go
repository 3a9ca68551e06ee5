package redact

import (
	"strings"
	"testing"
)

const madeUpKey = "sk-Qm7vX2pLr9TzK4wNb8HcJ5yDf3Gs"

func TestPiecesAreFoundInBytesAtAnyOffset(t *testing.T) {
	var p pieces
	p.add(madeUpKey)
	for offset := range 2 * gramSize {
		padding := strings.Repeat(" ", offset)
		if !p.areIn([]byte(padding + madeUpKey[3:])) {
			t.Errorf("a piece at %d was missed", offset)
		}
		if p.areIn([]byte(padding + madeUpKey[3:3+gramSize] + " and other words")) {
			t.Errorf("one gram at %d was taken for a piece", offset)
		}
	}
}

func BenchmarkPiecesInASchema(b *testing.B) {
	var p pieces
	p.add(madeUpKey)
	schema := []byte(strings.Repeat(`"path":{"type":"string","description":"The file to read."},`, 20))
	b.Run("copied", func(b *testing.B) {
		for b.Loop() {
			p.find(string(schema))
		}
	})
	b.Run("in place", func(b *testing.B) {
		for b.Loop() {
			p.areIn(schema)
		}
	})
}
