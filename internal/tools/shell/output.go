package shell

import "fmt"

// The end gets more room, since a build or a test run sums up there.
const (
	headBytes = 16 << 10
	tailBytes = 48 << 10
)

// clipped keeps the start and the end of what is written to it.
type clipped struct {
	head, tail []byte
	total      int64
}

func (c *clipped) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	toHead := min(len(p), headBytes-len(c.head))
	c.head = append(c.head, p[:toHead]...)
	c.tail = append(c.tail, p[toHead:]...)
	c.tail = c.tail[max(0, len(c.tail)-tailBytes):]
	return len(p), nil
}

func (c *clipped) String() string {
	missing := c.total - int64(len(c.head)+len(c.tail))
	if missing == 0 {
		return string(c.head) + string(c.tail)
	}
	return fmt.Sprintf("%s\n[%d bytes left out; send the output to a file to read it all]\n%s", c.head, missing, c.tail)
}
