package wire

// CacheMark is the member that, added to a part of a message, asks for the prompt up to there to be cached.
const CacheMark = `,"cache_control":{"type":"ephemeral"}`

// A Marker is an API that takes cache marks.
type Marker interface {
	// MarkAt returns where CacheMark goes in the JSON of a user's message or of results, or 0 if it takes none.
	MarkAt(item []byte) int
}

// TextParts returns text as a list of one part, which may be marked.
func TextParts(text string, marked bool) string {
	part := `{"type":"text","text":` + Quote(text)
	if marked {
		part += CacheMark
	}
	return "[" + part + "}]"
}
