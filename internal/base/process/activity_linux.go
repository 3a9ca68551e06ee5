package process

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

// Activity returns a stamp that changes whenever a descendant of this process starts, ends or writes a byte anywhere.
// It is "" if the system does not tell.
func Activity() string {
	children := map[int][]int{}
	for _, p := range processes() {
		children[p.parent] = append(children[p.parent], p.id)
	}
	stamp := sha256.New()
	ids := children[os.Getpid()]
	for i := 0; i < len(ids); i++ {
		ids = append(ids, children[ids[i]]...)
		counters, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", ids[i])) // without them, the scan below fails
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", ids[i]))
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		const childFaults = 8 // cminflt, which grows with each child that has ended
		var read, written uint64
		_, err := fmt.Sscanf(string(counters), "rchar: %d\nwchar: %d", &read, &written)
		if err != nil || len(fields) <= childFaults {
			return ""
		}
		fmt.Fprintln(stamp, ids[i], written, fields[childFaults])
	}
	if len(ids) == 0 {
		return ""
	}
	return fmt.Sprintf("%.8x", stamp.Sum(nil))
}
