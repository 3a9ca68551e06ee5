package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentchat/internal/base/store"
	"agentchat/internal/tools/offer"
)

const (
	ticketFormat = 1
	firstTicket  = 1001
	ticketPrefix = "TK-"
	statusOpen   = "open"
)

// A ticket is the part of a record that may be served.
type ticket struct {
	ID          string    `json:"ticketId"`
	Status      string    `json:"status"`
	Subject     string    `json:"subject"`
	Description string    `json:"description,omitempty"`
	Escalated   bool      `json:"escalated,omitempty"`
	Created     time.Time `json:"created"`
}

type record struct {
	ticket
	Transcript string `json:"transcript,omitempty"`
}

// tickets is a folder that several processes share: a file for each ticket, and a counter.
// Each file appears whole or not at all, so a kill can skip a number but never lose or repeat one.
type tickets struct {
	dir string
	mu  sync.Mutex // goroutines queue here rather than all polling the file lock
}

func ticketID(number int) string { return ticketPrefix + strconv.Itoa(number) }

func ticketNumber(id string) (int, bool) {
	number, err := strconv.Atoi(strings.TrimPrefix(id, ticketPrefix))
	return number, err == nil && ticketID(number) == id
}

func (t *tickets) path(id string) string { return filepath.Join(t.dir, id+".json") }

// file gives r an id and stores it.
func (t *tickets) file(r record) (ticket, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counter := filepath.Join(t.dir, "counter.json")
	err := store.Locked(counter, func() error {
		number, err := t.nextNumber(counter)
		if err != nil {
			return err
		}
		if err := store.Save(counter, ticketFormat, number); err != nil {
			return err
		}
		r.ID = ticketID(number)
		r.Status = statusOpen
		r.Created = time.Now().UTC().Truncate(time.Second)
		return store.Save(t.path(r.ID), ticketFormat, r)
	})
	return r.ticket, err
}

// nextNumber returns a number that no ticket has. The caller holds the counter's lock.
func (t *tickets) nextNumber(counter string) (int, error) {
	last, err := store.Load[int](counter, ticketFormat)
	if err != nil && !isDamaged(err) {
		return 0, err
	}
	next := max(last+1, firstTicket)
	_, err = os.Lstat(t.path(ticketID(next)))
	taken := err == nil
	if last >= firstTicket && next > last && !taken {
		return next, nil
	}
	// The counter is behind if it was removed, damaged, or put back from a backup.
	numbers, err := t.numbers()
	if err != nil {
		return 0, err
	}
	for _, number := range numbers {
		next = max(next, number+1)
	}
	return next, nil
}

// isDamaged tells a file that is not the JSON we wrote from one that cannot be read, or is a later release's.
func isDamaged(err error) bool {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	return notJSON || wrongType
}

// get decodes only the ticket, so no caller can come by a transcript.
func (t *tickets) get(id string) (found ticket, err error) {
	if _, ok := ticketNumber(id); ok {
		found, err = store.Load[ticket](t.path(id), ticketFormat)
	}
	if err == nil && found.ID == "" {
		err = fmt.Errorf("ticket %q %w; %s lists the open ones", id, offer.ErrNotFound, queueURI)
	}
	return found, err
}

// numbers returns the number of every ticket, newest first.
func (t *tickets) numbers() ([]int, error) {
	entries, err := os.ReadDir(t.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, entry := range entries {
		id, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if number, ok := ticketNumber(id); ok && isJSON {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers, nil
}
