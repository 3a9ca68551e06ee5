//go:build unix

package checkpoint

import (
	"io/fs"
	"syscall"

	"github.com/djherbis/times"
)

func stampOf(_ string, info fs.FileInfo) stamp {
	raw := info.Sys().(*syscall.Stat_t)
	return stamp{
		Modified: info.ModTime().UnixNano(),
		Changed:  times.Get(info).ChangeTime().UnixNano(),
		Size:     info.Size(),
		Inode:    raw.Ino,
		Links:    uint64(raw.Nlink), //nolint:unconvert // its type differs between systems
	}
}
