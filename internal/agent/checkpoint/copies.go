package checkpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// copies are the contents that one chat has saved.
type copies struct {
	base *pack // the folder as it is; it goes when the chat closes
	kept *pack // what the chat's changes need
}

const (
	baseName = "base.pack"
	keptName = "kept.pack"
)

func openCopies(dir string) (c copies, err error) {
	c.base, err = openPack(filepath.Join(dir, baseName))
	if err != nil {
		return c, err
	}
	c.kept, err = openPack(filepath.Join(dir, keptName))
	if err != nil {
		c.base.close()
	}
	return c, err
}

func (c copies) size() int64 { return c.base.end + c.kept.end }

func (c copies) has(id string) bool { return c.base.has(id) || c.kept.has(id) }

func (c copies) open(id string) io.Reader {
	if c.kept.has(id) {
		return c.kept.open(id)
	}
	return c.base.open(id)
}

// keepOnly drops every content but those of ids. If that fails, nothing is dropped.
func (c copies) keepOnly(ids map[string]bool) error {
	hasOthers := false
	for id := range c.kept.index {
		hasOthers = hasOthers || !ids[id]
	}
	next := c
	if hasOthers {
		next.kept = &pack{path: c.kept.path + ".new"}
		next.kept.remove()
	}
	for id := range ids {
		if !c.has(id) || next.kept.has(id) {
			continue
		}
		if _, _, err := next.kept.add(id, c.open(id)); err != nil {
			return err
		}
	}
	if err := next.kept.sync(); err != nil {
		return err
	}
	if hasOthers {
		if err := c.kept.replaceWith(next.kept); err != nil {
			return err
		}
	}
	c.base.remove()
	return nil
}

func (p *pack) replaceWith(other *pack) error {
	if other.file == nil {
		p.remove()
		return nil
	}
	p.close() // Windows renames no open file
	other.close()
	renameErr := os.Rename(other.path, p.path)
	reopened, err := openPack(p.path)
	if err == nil {
		*p = *reopened
	}
	return errors.Join(renameErr, err)
}

// read gives a file's entry its ID. With a pack, the content is saved there. A file that cannot be read stays unread.
// mayOpen allows it to be opened even if its mode forbids that.
func read(path string, e *entry, into *pack, mayOpen bool) error {
	file, err := openFile(path, *e, mayOpen)
	if err != nil {
		e.State = e.State.unread(path, e.Stamp.Modified)
		return nil //nolint:nilerr // it counts as a file that was not saved
	}
	defer file.Close()
	content := io.LimitReader(file, e.State.Size) // one that grows has another stamp next time
	if into != nil {
		e.State.ID, e.State.Size, err = into.add(e.State.ID, content)
		return err
	}
	hash := sha256.New()
	e.State.Size, err = io.Copy(hash, content)
	e.State.ID = idOf(hash.Sum(nil))
	return err
}

// openFile opens the very file that e describes, and not what may have been put in its place.
func openFile(path string, e entry, mayOpen bool) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrPermission) && mayOpen {
		return openForbidden(path, e)
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || stampOf(path, info).Inode != e.Stamp.Inode) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// openForbidden opens a file that a call has taken the rights from, or put in a folder with none.
func openForbidden(path string, e entry) (*os.File, error) {
	var opened openings
	defer opened.close()
	opened.openParents(path)
	opened.open(path, 0o400)
	return openFile(path, e, false)
}

// readAll reads the files of t that have no ID. room is how many bytes may be saved; the others are only hashed.
func (c copies) readAll(ctx context.Context, t, previous tree, room int64, isAfter bool) error {
	for dir := range changedFolders(previous, t) {
		for i := range t[dir] {
			e := &t[dir][i]
			if e.State.Kind != File || e.State.ID != "" {
				continue
			}
			into := c.base
			room -= e.State.Size
			if room < 0 {
				into = nil
			}
			old, wasKnown := previous.find(dir, e.Name)
			mayOpen := isAfter && !old.State.isUnread() || wasKnown && c.has(old.State.ID)
			if err := read(join(dir, e.Name), e, into, mayOpen); err != nil || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			}
		}
	}
	return nil
}

// unsavedBytes returns the size of the files of t that are yet to be read.
func unsavedBytes(t, previous tree) (size int64) {
	for dir := range changedFolders(previous, t) {
		for _, e := range t[dir] {
			if e.State.Kind == File && e.State.ID == "" {
				size += e.State.Size + headerSize
			}
		}
	}
	return size
}

// current returns the entry of one path, whose content is saved if into is not nil.
func current(path string, limit int64, into *pack, mayOpen bool) (entry, error) {
	if !hasRealParent(path) {
		return entry{}, nil
	}
	e, err := lookAt(path, time.Now().UnixNano())
	switch {
	case err != nil || e.State.Kind != File:
	case e.State.Size > limit:
		e.State = e.State.unread(path, e.Stamp.Modified)
	default:
		err = read(path, &e, into, mayOpen)
	}
	return e, err
}

// hasRealParent reports whether the folder of path exists, and is reached through no link.
func hasRealParent(path string) bool {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		info, err := os.Lstat(dir)
		if err != nil || info.Mode().Type() != fs.ModeDir {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
	}
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
