package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentchat/internal/base/store"
)

// file is COMMAND.json, or COMMAND-ENTRY-ENVIRONMENT.json if the entry sets variables. Each part is a digest.
// The entry's name counts because two accounts may differ in nothing else but a secret.
func (k *pinKeeper) file(s *server) string {
	parts := []string{store.Digest(s.origin.ID)}
	if s.origin.Environment != "" {
		parts = append(parts, store.Digest(s.settings.Key), store.Digest(s.origin.Environment))
	}
	return filepath.Join(k.options.PinDir, strings.Join(parts, "-")+".json")
}

// load reads the pins of s. If it has none, it takes over a copy of those that it may have had before its entry
// was edited, so that an edit cannot let a change through.
func (k *pinKeeper) load(s *server) error {
	stored, err := store.Load[pins](k.file(s), pinsVersion)
	if err != nil {
		return err
	}
	s.pins = stored
	if stored.Tools != nil {
		return nil
	}
	earlier, hasOthers := k.earlierFile(s)
	if !k.pinnedNow[earlier] {
		stored, err = store.Load[pins](earlier, pinsVersion)
		if err != nil {
			return err
		}
	}
	if stored.Tools != nil {
		s.pins = stored
		k.save(s, func(*pins) {})
	} else if hasOthers {
		k.say(fmt.Sprintf("pinned %s anew, since its command has not run with this environment", s.origin.Name), "")
	}
	return nil
}

// earlierFile returns the newest file of the same command with the same entry name or the same environment, or else
// the command's own. hasOthers reports whether the command was pinned with any other environment.
func (k *pinKeeper) earlierFile(s *server) (path string, hasOthers bool) {
	command := store.Digest(s.origin.ID)
	path = filepath.Join(k.options.PinDir, command+".json")
	files, _ := os.ReadDir(k.options.PinDir) // a folder that cannot be read has failed the load before
	var newest time.Time
	for _, file := range files {
		name, isJSON := strings.CutSuffix(file.Name(), ".json")
		parts := strings.Split(name, "-")
		candidate := filepath.Join(k.options.PinDir, file.Name())
		if !isJSON || len(parts) != 3 || parts[0] != command || k.pinnedNow[candidate] {
			continue
		}
		hasOthers = true
		sameEntry := s.settings.Key != "" && parts[1] == store.Digest(s.settings.Key)
		sameEnvironment := parts[2] == store.Digest(s.origin.Environment)
		info, err := file.Info()
		if err == nil && (sameEntry || sameEnvironment) && info.ModTime().After(newest) {
			path = candidate
			newest = info.ModTime()
		}
	}
	return path, hasOthers
}

// stamp changes whenever the pins of s are written. It is "" if there are none.
func (k *pinKeeper) stamp(s *server) string {
	if k.options.PinDir == "" {
		return ""
	}
	info, err := os.Stat(k.file(s))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// isRepinned reports whether stamp is that of a file which another process has written since the last review.
func (s *server) isRepinned(stamp string) bool {
	return stamp != s.reviewStamp && stamp != s.pinStamp && !s.settings.IsOwn
}

// Repinned names the servers whose pins another process has changed. Their next Review takes that in.
func (p *Policy) Repinned() (names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, s := range p.servers {
		if s.isRepinned(p.pins.stamp(s)) {
			names = append(names, name)
		}
	}
	return names
}
