//go:build unix && !linux

package process

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

func ownExecutable() (string, error) { return os.Executable() }

// adoptOrphans can do nothing here, so a daemon that has lost both its session and its parent is out of reach.
func adoptOrphans() {}

// processes lists the system's processes.
func processes() (all []member) {
	// The error says nothing, since reap may collect ps first.
	table, _ := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=").Output()
	for line := range strings.Lines(string(table)) {
		var p member
		if _, err := fmt.Sscan(line, &p.id, &p.parent, &p.group); err == nil {
			p.session, _ = unix.Getsid(p.id)
			all = append(all, p)
		}
	}
	return all
}
