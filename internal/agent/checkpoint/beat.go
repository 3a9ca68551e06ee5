package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// While a step is open, a file is touched at every beat. If the process is killed, that tells until when the call ran,
// so that what someone writes afterwards is not taken for its work.
const (
	beatName   = journalName + ".lock"
	beatEvery  = 250 * time.Millisecond
	killMargin = 3 * time.Second // covers a late beat, and the time that a command takes to end after agentchat has
)

func (s *Store) startBeat() {
	s.endBeat()
	ctx, cancel := context.WithCancel(context.Background())
	s.stopBeat = cancel
	path := filepath.Join(s.options.Dir, beatName)
	go func() {
		beats := time.NewTicker(beatEvery)
		defer beats.Stop()
		for {
			select {
			case now := <-beats.C:
				_ = os.Chtimes(path, now, now) // without it, less is taken back
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (s *Store) endBeat() {
	if s.stopBeat != nil {
		s.stopBeat()
	}
}

func (s *Store) lastBeat() (last time.Time) {
	for _, name := range []string{beatName, journalName} {
		if info, err := os.Stat(filepath.Join(s.options.Dir, name)); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}
