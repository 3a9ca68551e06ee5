package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
	device   = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY // can be written, but its mode and times cannot

	// What hidden files and folders are covered with.
	blankFile = scratchInside + "/hidden-file"
	blankDir  = scratchInside + "/hidden"
	// pinned is a second mount of the folder, which the command never sees.
	pinned = scratchInside + "/pinned"
)

// mount gives this process a root that holds only what the command may see.
func (c command) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	r := &root{path: c.Scratch + "/root"}
	r.empty("/")
	r.addSystem(c.Scratch)
	r.addView(c.View, c.Dir)
	r.bind(c.Dir, pinned, readOnly)
	r.do(indexCopy, c.copyIndex)
	r.enter()
	if r.err != nil {
		return r.err
	}
	if err := c.protect(); err != nil {
		return err
	}
	return os.Chdir(c.Dir)
}

// A root is a file tree that is being built. After its first error it does nothing.
type root struct {
	path    string
	empties []string // made read-only at the end
	err     error
}

func (r *root) do(inside string, step func(path string) error) {
	if r.err != nil {
		return
	}
	if err := step(filepath.Join(r.path, inside)); err != nil {
		r.err = fmt.Errorf("mounting %s: %w", inside, err)
	}
}

func (r *root) fresh(inside, kind string, flags uintptr, options string) {
	r.do(inside, func(path string) error {
		if err := os.MkdirAll(path, 0o755); err != nil {
			return err
		}
		target, err := openPath(path) // in /tmp, an earlier command may have left a link of this name
		if err != nil {
			return err
		}
		defer func() { _ = unix.Close(target) }()
		return unix.Mount(kind, fmt.Sprint("/proc/self/fd/", target), kind, flags|unix.MS_NOSUID, options)
	})
}

func (r *root) empty(inside string) {
	r.fresh(inside, "tmpfs", unix.MS_NODEV, "mode=755")
	r.empties = append(r.empties, inside)
}

func (r *root) bind(source, inside string, attributes uint64) {
	r.do(inside, func(path string) error {
		info, err := os.Stat(source)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if info.IsDir() {
			err = unix.Mkdir(path, 0o755)
		} else {
			err = unix.Mknod(path, unix.S_IFREG|0o644, 0)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return bind(source, path, attributes)
	})
}

func (r *root) link(inside, target string) {
	r.do(inside, func(path string) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.Symlink(target, path); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

func (r *root) addSystem(scratch string) {
	r.fresh("/proc", "proc", unix.MS_RDONLY|unix.MS_NODEV|unix.MS_NOEXEC, "")
	for _, path := range strings.Fields(devices) {
		r.bind(path, path, device)
	}
	r.fresh("/dev/pts", "devpts", unix.MS_NOEXEC, "newinstance,ptmxmode=666")
	r.link("/dev/ptmx", "pts/ptmx")
	r.link("/dev/fd", "/proc/self/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		r.link("/dev/"+name, fmt.Sprint("/proc/self/fd/", fd))
	}
	for _, inside := range privateFolders {
		r.bind(filepath.Join(scratch, filepath.Base(inside)), inside, writable)
	}
	r.do(blankDir, func(path string) error { return os.Mkdir(path, 0o555) })
	r.do(blankFile, func(path string) error { return os.WriteFile(path, []byte("# "+hiddenWords+"\n"), 0o444) })
}

var privateFolders = []string{"/tmp", "/var/tmp", sharedMemory, scratchInside + "/tmp", scratchInside + "/cache"}

// addView mounts parents before their children, so that the folder may lie in a system folder or the other way round.
func (r *root) addView(v view, dir string) {
	steps := map[string]func(){}
	cover := func(path string) { steps[path] = func() { r.empty(path) } }
	// What lies in a temp folder outside gets a parent that commands cannot tamper with, or mistake for the real one.
	for _, path := range slices.Concat(v.Homes, v.Readable, slices.Collect(maps.Keys(v.Links)), []string{dir}) {
		for _, private := range privateFolders {
			rest, found := strings.CutPrefix(path, private+"/")
			if top, _, isDeep := strings.Cut(rest, "/"); found && isDeep && !isWithin(dir, private) {
				cover(private + "/" + top)
			}
		}
	}
	for _, home := range v.Homes {
		cover(home)
	}
	for _, path := range v.Readable {
		steps[path] = func() { r.bind(path, path, readOnly) }
	}
	steps[dir] = func() { r.bind(dir, dir, writable) }
	for _, path := range slices.Sorted(maps.Keys(steps)) {
		steps[path]()
	}
	for path, target := range v.Links {
		r.link(path, target)
	}
}

func (r *root) enter() {
	for _, inside := range r.empties {
		r.do(inside, func(path string) error {
			return unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: readOnly})
		})
	}
	r.do("/", os.Chdir)
	r.do("/", func(string) error { return unix.PivotRoot(".", ".") })
	r.do("/", func(string) error { return unix.Unmount(".", unix.MNT_DETACH) })
}

// protect covers what is read-only or hidden. A path that has gone needs nothing.
func (c command) protect() error {
	if err := c.pinParents(); err != nil {
		return err
	}
	for _, path := range c.ReadOnly {
		if err := bind(path, path, readOnly); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("protecting %s: %w", path, err)
		}
	}
	if err := bind(indexCopy, c.index(), readOnly); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("covering %s: %w", c.index(), err)
	}
	for _, path := range c.Hidden {
		blank := blankFile
		info, err := os.Lstat(path)
		if err == nil && info.IsDir() {
			blank = blankDir
		}
		if errors.Is(err, fs.ErrPermission) && !isWithin(c.Dir, path) { // so is it for the command
			continue
		}
		if err := bind(blank, path, readOnly); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("hiding %s: %w", path, err)
		}
	}
	return nil
}

// pinParents keeps the folders above protected paths from being renamed. The kernel refuses that for a folder that
// is a mount point anywhere, so they are made one out of sight, and files can still be moved in and out of them.
func (c command) pinParents() error {
	parents := map[string]bool{}
	for _, path := range slices.Concat(c.ReadOnly, c.Hidden) {
		for path = filepath.Dir(path); path != c.Dir && isWithin(c.Dir, path); path = filepath.Dir(path) {
			parents[strings.TrimPrefix(path, c.Dir)] = true
		}
	}
	for _, parent := range slices.Backward(slices.Sorted(maps.Keys(parents))) {
		if err := bind(blankDir, pinned+parent, readOnly); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("protecting %s: %w", c.Dir+parent, err)
		}
	}
	return bind(blankDir, pinned, readOnly)
}

// bind mounts source, with all that is mounted below it, on target. Either may be a link, which is not followed.
func bind(source, target string, attributes uint64) error {
	from, err := openPath(source)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(from) }()
	to, err := openPath(target)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(to) }()
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree, err := unix.OpenTree(from, "", whole|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(tree) }()
	if err := unix.MountSetattr(tree, "", whole, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return err
	}
	return unix.MoveMount(tree, "", to, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// openPath fails if there is a link on the way, which a running job may have put there.
func openPath(path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}
