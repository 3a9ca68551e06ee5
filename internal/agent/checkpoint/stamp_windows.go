package checkpoint

import (
	"io/fs"

	"github.com/djherbis/times"
)

func stampOf(path string, info fs.FileInfo) stamp {
	s := stamp{Modified: info.ModTime().UnixNano(), Size: info.Size()}
	s.Changed = s.Modified
	if all, err := times.Lstat(path); err == nil && all.HasChangeTime() {
		s.Changed = all.ChangeTime().UnixNano()
	}
	return s
}
