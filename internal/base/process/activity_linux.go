package process

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Activity returns a stamp that changes whenever a descendant of this process starts, ends or writes a byte anywhere.
// It is "" if the system does not tell. A grandchild that runs as keeper writes no file, and may hide its counters.
func Activity(keeper string) string {
	children := map[int][]int{}
	for _, p := range processes() {
		children[p.parent] = append(children[p.parent], p.id)
	}
	stamp := sha256.New()
	var visit func(id, depth int) (isKnown bool)
	visit = func(id, depth int) bool {
		read := func(name string) []byte {
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", id, name)) // without it, the parsing fails
			return text
		}
		stat := read("stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		const childFaults = 8 // cminflt, which grows with each child that has ended
		var bytesRead, written uint64
		_, err := fmt.Sscanf(string(read("io")), "rchar: %d\nwchar: %d", &bytesRead, &written)
		isKeeper := depth == 2 && bytes.HasPrefix(read("cmdline"), []byte(keeper+"\x00"))
		if err != nil && !isKeeper || len(fields) <= childFaults {
			return false
		}
		fmt.Fprintln(stamp, id, written, fields[childFaults])
		return !slices.ContainsFunc(children[id], func(child int) bool { return !visit(child, depth+1) })
	}
	own := children[os.Getpid()]
	if own == nil || slices.ContainsFunc(own, func(child int) bool { return !visit(child, 1) }) {
		return ""
	}
	return fmt.Sprintf("%.8x", stamp.Sum(nil))
}
