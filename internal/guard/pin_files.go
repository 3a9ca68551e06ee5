package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentchat/internal/base/store"
)

// pinFile is COMMAND.json, or COMMAND-ENTRY-ENVIRONMENT.json if the entry sets variables. Each part is a digest.
// The entry's name counts because two accounts may differ in nothing else but a secret.
func (p *Policy) pinFile(s *server) string {
	parts := []string{store.Digest(s.origin.ID)}
	if s.origin.Environment != "" {
		parts = append(parts, store.Digest(s.settings.Key), store.Digest(s.origin.Environment))
	}
	return filepath.Join(p.options.PinDir, strings.Join(parts, "-")+".json")
}

// loadPins reads the pins of s. If it has none, it takes over a copy of those that it may have had before its entry
// was edited, so that an edit cannot let a change through. The caller holds mu.
func (p *Policy) loadPins(s *server) error {
	stored, err := store.Load[pins](p.pinFile(s), pinsVersion)
	if err != nil {
		return err
	}
	s.pins = stored
	if stored.Tools != nil {
		return nil
	}
	earlier, hasOthers := p.earlierPinFile(s)
	if !p.pinnedNow[earlier] {
		stored, err = store.Load[pins](earlier, pinsVersion)
		if err != nil {
			return err
		}
	}
	if stored.Tools != nil {
		s.pins = stored
		p.savePins(s, func(*pins) {})
	} else if hasOthers {
		p.say(fmt.Sprintf("pinned %s anew, since its command has not run with this environment", s.origin.Name), "")
	}
	return nil
}

// earlierPinFile returns the newest file of the same command with the same entry name or the same environment, or else
// the command's own. hasOthers reports whether the command was pinned with any other environment.
func (p *Policy) earlierPinFile(s *server) (path string, hasOthers bool) {
	command := store.Digest(s.origin.ID)
	path = filepath.Join(p.options.PinDir, command+".json")
	files, _ := os.ReadDir(p.options.PinDir) // a folder that cannot be read has failed the load before
	var newest time.Time
	for _, file := range files {
		name, isJSON := strings.CutSuffix(file.Name(), ".json")
		parts := strings.Split(name, "-")
		candidate := filepath.Join(p.options.PinDir, file.Name())
		if !isJSON || len(parts) != 3 || parts[0] != command || p.pinnedNow[candidate] {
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
