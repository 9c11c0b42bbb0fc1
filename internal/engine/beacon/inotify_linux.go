package beacon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// mostHeld bounds the changes that wait for the end of an interval. A full batch is sent early.
const mostHeld = 1000

// A notifier is the inotify beacon. It uses the system calls, since Salt's masks name changes,
// such as close_write, that portable libraries hide.
type notifier struct {
	rules    []*rule
	coalesce bool

	*post
	fd      int
	watches map[int32]watch
	placed  map[*rule]bool // those whose own path has a watch
	held    []change
	seen    map[change]bool // those held, if they are coalesced
}

type watch struct {
	path string
	rule *rule
}

type change struct {
	watched, path string
	mask          uint32
}

func (n *notifier) run(ctx context.Context, p *post) {
	n.post, n.watches, n.placed, n.seen = p, map[int32]watch{}, map[*rule]bool{}, map[change]bool{}
	interval := cmp.Or(p.interval, defaultInterval)
	if !n.open(ctx, interval) {
		return
	}
	file := os.NewFile(uintptr(n.fd), "inotify")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()

	buffer, due := make([]byte, 16<<10), time.Now()
	for {
		if !time.Now().Before(due) {
			n.place(ctx)
			if n.flush(ctx) && n.runOnce {
				return
			}
			due = time.Now().Add(interval)
		}
		if len(n.held) == 0 && len(n.placed) == len(n.rules) {
			_ = file.SetReadDeadline(time.Time{})
		} else {
			_ = file.SetReadDeadline(due)
		}
		if ctx.Err() != nil { // Only now, since the line above may have undone the end of ctx.
			return
		}
		size, err := file.Read(buffer)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			n.fault(ctx, err)
			return
		}
		n.take(ctx, buffer[:size])
		if (len(n.held) >= mostHeld || (p.interval == 0 && !n.coalesce)) && n.flush(ctx) && n.runOnce {
			return
		}
	}
}

func (n *notifier) open(ctx context.Context, retry time.Duration) bool {
	for {
		var err error
		if n.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
			return true
		}
		n.fault(ctx, fmt.Errorf("cannot start inotify; see fs.inotify.max_user_instances: %w", err))
		select {
		case <-time.After(retry):
		case <-ctx.Done():
			return false
		}
	}
}

// place watches each configured path that has appeared.
func (n *notifier) place(ctx context.Context) {
	if len(n.placed) == len(n.rules) {
		return
	}
	var failures error
	for _, r := range n.rules {
		if n.placed[r] {
			continue
		}
		if err := n.add(r.path, r, r.recurse); err == nil {
			n.placed[r] = true
		} else if !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	n.fault(ctx, failures)
}

// add watches path and, with below, the folders under it. It follows no link below the rule's own path.
func (n *notifier) add(path string, r *rule, below bool) error {
	mask := r.mask
	if r.autoAdd {
		mask |= unix.IN_CREATE | unix.IN_MOVED_TO
	}
	if path != r.path {
		mask |= unix.IN_DONT_FOLLOW | unix.IN_ONLYDIR
	}
	wd, err := unix.InotifyAddWatch(n.fd, path, mask|unix.IN_MOVE_SELF)
	if errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("cannot watch all of %s: raise fs.inotify.max_user_watches", r.path)
	} else if err != nil {
		return fmt.Errorf("cannot watch %s: %w", path, err)
	}
	n.watches[int32(wd)] = watch{path, r}
	if !below {
		return nil
	}
	entries, _ := os.ReadDir(path) // It may be a file, or gone.
	for _, entry := range entries {
		if entry.IsDir() {
			err = cmp.Or(err, n.addBelow(filepath.Join(path, entry.Name()), r))
		}
	}
	return err
}

// addBelow watches a folder under r's path, unless it is excluded, gone, or has a rule of its own.
func (n *notifier) addBelow(dir string, r *rule) error {
	for _, other := range n.rules {
		if other.path == dir {
			return nil
		}
	}
	if r.excluded(dir) {
		return nil
	}
	if err := n.add(dir, r, true); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
		return err
	}
	return nil
}

// take handles a buffer of the kernel's events.
func (n *notifier) take(ctx context.Context, events []byte) {
	paused := len(events) > 0 && n.paused(ctx)
	for len(events) >= unix.SizeofInotifyEvent {
		wd, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]

		if mask&unix.IN_Q_OVERFLOW != 0 {
			n.Log.Warn("a beacon has missed changes, which came faster than the kernel could queue them", "beacon", n.name)
			clear(n.placed) // New folders may be among them.
		}
		w, known := n.watches[wd]
		if !known {
			continue
		}
		c := change{watched: w.path, path: filepath.Join(w.path, name), mask: mask}
		n.keepUp(ctx, wd, w, c)
		wanted := mask&(w.rule.mask|unix.IN_IGNORED|unix.IN_UNMOUNT) != 0
		if wanted && !paused && !w.rule.excluded(c.path) && !n.seen[c] {
			if n.held = append(n.held, c); n.coalesce {
				n.seen[c] = true
			}
		}
	}
}

// keepUp changes the watches to suit a change.
func (n *notifier) keepUp(ctx context.Context, wd int32, w watch, c change) {
	switch {
	case c.mask&unix.IN_IGNORED != 0:
		delete(n.watches, wd)
		if w.path == w.rule.path {
			delete(n.placed, w.rule)
			n.place(ctx) // A file that was replaced is there already.
		}
	case c.mask&unix.IN_MOVE_SELF != 0:
		// A watch follows what has moved, and would report it under a path that it no longer has.
		for other, below := range n.watches {
			if below.rule == w.rule && (other == wd || strings.HasPrefix(below.path, w.path+"/")) {
				_, _ = unix.InotifyRmWatch(n.fd, uint32(other))
				if other != wd || w.path != w.rule.path {
					delete(n.watches, other)
				}
			}
		}
		if w.path != w.rule.path { // If it moved within the tree, that is its new path.
			n.fault(ctx, n.addBelow(w.path, w.rule))
		}
	case w.rule.autoAdd && c.mask&unix.IN_ISDIR != 0 && c.mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
		if err := n.addBelow(c.path, w.rule); err != nil {
			n.fault(ctx, err)
		}
	}
}

// flush reports the changes that are held, and whether there were any.
func (n *notifier) flush(ctx context.Context) bool {
	seen := make([]sighting, len(n.held))
	for i, c := range n.held {
		seen[i] = sighting{tag: c.watched, data: data.MapOf("path", c.path, "change", changeName(c.mask))}
	}
	n.held = nil
	clear(n.seen)
	n.report(ctx, seen)
	return len(seen) > 0
}
