package checkpoint

import (
	"fmt"
	"time"
)

// remeasure is how long the size of the other chats' stores is taken to hold.
const remeasure = 10 * time.Second

// evictFor removes other chats' stores, the oldest first, until size more bytes fit. It returns how many do.
func (s *Store) evictFor(size int64) (room int64) {
	room = s.options.Limits.Quota - s.copies.size()
	if size > 0 && (s.others > room-size || time.Since(s.measured) > remeasure) {
		s.others = evict(s.options.Dir, max(room-size, 0))
		s.measured = time.Now()
	}
	return room - s.others
}

// makeRoom makes size more bytes fit. If it must, it drops this chat's base, and then the copies of its oldest steps.
func (s *Store) makeRoom(size int64) (droppedBase bool, _ error) {
	if size == 0 || size <= s.evictFor(size) {
		return false, nil
	}
	room := s.options.Limits.Quota - s.others - size
	if room < 0 || s.journal.open != nil {
		return false, fmt.Errorf("the copies would be over their quota of %d MiB", s.options.Limits.Quota>>20)
	}
	droppedBase = s.tree != nil
	if err := s.copies.keepOnly(s.journal.needed(room*9/10, s.copies.has)); err != nil {
		return false, err
	}
	s.dropTree()
	return droppedBase, nil
}
