package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

const (
	version     = 1
	journalName = "journal.jsonl"
	treeName    = "base.jsonl"
)

// A record is a line of a journal.
type record struct {
	Version  int   `json:"version"`
	Opened   *step `json:"opened,omitempty"` // a call is about to run; its Changes have only their Before
	Closed   *step `json:"closed,omitempty"` // it has ended
	Rewound  []int `json:"rewound,omitempty"`
	Redone   []int `json:"redone,omitempty"`
	Restored *step `json:"restored,omitempty"` // what the last two did
}

// A step is what one call did, or what happened while a background job ran.
type step struct {
	Turn     int       `json:"turn"`
	Time     time.Time `json:"time"`
	Folder   Name      `json:"folder,omitempty"` // if all of it is compared
	Doubtful bool      `json:"doubtful,omitempty"`
	Remark   string    `json:"remark,omitempty"` // what cannot be taken back
	Changes  []Change  `json:"changes,omitempty"`
}

// A journal is the steps of one chat. It is open in one process at a time.
type journal struct {
	log     *store.Log
	steps   []step
	open    *step
	rewound map[int]bool // by turn
}

func openJournal(dir string) (*journal, error) {
	path := filepath.Join(dir, journalName)
	log, err := store.OpenLog(path)
	if err != nil {
		return nil, err
	}
	j, err := readJournal(path)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	j.log = log
	return j, nil
}

func readJournal(path string) (*journal, error) {
	j := &journal{rewound: map[int]bool{}}
	for r, err := range store.ReadLog[record](path) {
		if err := cmp.Or(err, store.CheckVersion(path, r.Version, version)); err != nil {
			return nil, err
		}
		j.apply(r)
	}
	return j, nil
}

// write applies r even if it cannot be saved yet: the log tries again with the next record.
func (j *journal) write(r record) error {
	r.Version = version
	j.apply(r)
	return j.log.Append(rawjson.Encode(r))
}

func (j *journal) apply(r record) {
	switch {
	case r.Opened != nil:
		j.open = r.Opened
	case r.Closed != nil:
		j.open = nil
		if r.Closed.Changes != nil || r.Closed.Remark != "" {
			j.steps = append(j.steps, *r.Closed)
		}
	}
	for _, turn := range r.Rewound {
		j.rewound[turn] = true
	}
	for _, turn := range r.Redone {
		delete(j.rewound, turn)
	}
}

// turns returns those that have a step and are not rewound, in order.
func (j *journal) turns() (turns []int) {
	for _, s := range j.steps {
		if !j.rewound[s.Turn] {
			turns = append(turns, s.Turn)
		}
	}
	slices.Sort(turns)
	return slices.Compact(turns)
}

// A Summary is what some turns have done, taken together.
type Summary struct {
	Changes []Change // in the order of their paths
	// Broken are the paths that someone else changed between two steps. Their Changes begin after that.
	Broken  []Name
	Remarks []string // what cannot be taken back
}

func (j *journal) sum(turns []int) (sum Summary) {
	byPath := map[Name]Change{}
	broken := map[Name]bool{}
	for _, s := range j.steps {
		if !slices.Contains(turns, s.Turn) {
			continue
		}
		if s.Remark != "" && !slices.Contains(sum.Remarks, s.Remark) {
			sum.Remarks = append(sum.Remarks, s.Remark)
		}
		for _, c := range s.Changes {
			earlier, found := byPath[c.Path]
			if found && earlier.After == c.Before {
				c.Before = earlier.Before
				c.Doubtful = c.Doubtful || earlier.Doubtful
			} else if found && c.Before.Kind != Repository {
				broken[c.Path] = true
			}
			byPath[c.Path] = c
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if c := byPath[path]; c.Before != c.After {
			sum.Changes = append(sum.Changes, c)
		}
	}
	sum.Broken = slices.Sorted(maps.Keys(broken))
	return sum
}

// needed returns the ids of the contents that the latest steps refer to, as far as they fit in room bytes.
func (j *journal) needed(room int64, has func(id string) bool) map[string]bool {
	ids := map[string]bool{}
	for _, s := range slices.Backward(j.steps) {
		for _, c := range s.Changes {
			for _, state := range []State{c.Before, c.After} {
				if state.Kind == File && has(state.ID) && !ids[state.ID] && room >= state.Size {
					ids[state.ID] = true
					room -= state.Size + headerSize
				}
			}
		}
	}
	return ids
}

// A listing is a line of the file that keeps the latest tree, for a process that is killed in mid-call.
type listing struct {
	Folder  Name    `json:"folder"`
	Entries []entry `json:"entries"`
}

// saveTree appends how now differs from the tree that the file in dir has.
func saveTree(dir string, saved, now tree) error {
	changed := changedFolders(saved, now)
	if len(changed) == 0 {
		return nil
	}
	log, err := store.OpenLog(filepath.Join(dir, treeName))
	if err != nil {
		return err
	}
	for folder := range changed {
		err = cmp.Or(err, log.Append(rawjson.Encode(listing{Name(folder), now[folder]})))
	}
	return errors.Join(err, log.Close())
}

func loadTree(dir string) (tree, error) {
	t := tree{}
	for l, err := range store.ReadLog[listing](filepath.Join(dir, treeName)) {
		if err != nil {
			return nil, err
		}
		t[string(l.Folder)] = l.Entries
	}
	if t[""] == nil {
		return nil, fs.ErrNotExist
	}
	return t, nil
}
