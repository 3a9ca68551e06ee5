package shell

import (
	"fmt"
	"slices"

	"agentchat/internal/base/redact"
)

// The end gets more room, since a build or a test run sums up there.
const (
	headBytes = 16 << 10
	tailBytes = 48 << 10
)

// clipped keeps the start and the end of what is written to it, each with a margin in which a key may go on.
type clipped struct {
	head, tail []byte
	total      int64
}

func (c *clipped) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	toHead := min(len(p), headBytes+redact.Margin-len(c.head))
	c.head = append(c.head, p[:toHead]...)
	c.tail = append(c.tail, p[toHead:]...)
	c.tail = c.tail[max(0, len(c.tail)-tailBytes-redact.Margin):]
	return len(p), nil
}

func (c *clipped) text(keys redact.Fingerprints) string {
	kept := slices.Concat(c.head, c.tail)
	missing := c.total - headBytes - tailBytes
	if missing <= 0 {
		return string(keys.Hide(kept))
	}
	head := keys.Excerpt(kept, 0, headBytes)
	tail := keys.Excerpt(kept, len(kept)-tailBytes, len(kept))
	return fmt.Sprintf("%s\n[%d bytes left out; send the output to a file to read it all]\n%s", head, missing, tail)
}

// end returns up to the last size bytes that were written.
func (c *clipped) end(size int) string {
	kept := slices.Concat(c.head, c.tail)
	return string(kept[max(0, len(kept)-size):])
}
