package pkg

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

// settleTime covers the coarsest clock of a file system. A file that is younger could be written
// again and keep its time.
const settleTime = 2 * time.Second

// A cache keeps the inventory for as long as the database's files stay as they were, so it sees
// what anyone installs, by any means. The zero cache is empty.
type cache struct {
	mu       sync.Mutex
	database database
	paths    []string
	states   []fs.FileInfo // taken before the database was read; nil for a missing file
	held     inventory
}

func (c *cache) inventory(ctx context.Context, db database) (inventory, error) {
	if held, ok := c.current(db); ok {
		return held, nil
	}
	paths, err := db.paths(ctx)
	if err != nil {
		return inventory{}, err
	}
	states := statAll(paths)
	trusted := settled(states)
	all, err := db.list(ctx)
	if err == nil && trusted {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.database, c.paths, c.states, c.held = db, paths, states, all
	}
	return all, err
}

func (c *cache) current(db database) (inventory, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held, c.database == db && slices.EqualFunc(c.states, statAll(c.paths), unchanged)
}

func statAll(paths []string) []fs.FileInfo {
	states := make([]fs.FileInfo, len(paths))
	for i, path := range paths {
		states[i], _ = os.Stat(path)
	}
	return states
}

// settled reports whether there is a database, and any change to it from now on will show.
func settled(states []fs.FileInfo) bool {
	return slices.ContainsFunc(states, func(s fs.FileInfo) bool { return s != nil }) &&
		!slices.ContainsFunc(states, func(s fs.FileInfo) bool { return s != nil && time.Since(s.ModTime()) < settleTime })
}

func unchanged(then, now fs.FileInfo) bool {
	if then == nil || now == nil {
		return then == now
	}
	return os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime())
}
