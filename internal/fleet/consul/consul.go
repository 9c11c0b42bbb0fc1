// Package consul keeps a master's facts and mine in Consul's key-value store.
//
// Consul holds the records, but the master's own store says which are true: for each id it has a
// marker with the record's SHA-256. A write is done once its marker is synced, and Consul follows in
// the background. So no one waits for Consul, and whatever it holds after an outage, a wipe or a
// restored snapshot, a record that is old or partly written is never believed.
//
// A record is held in the keys PREFIX/TABLE/ID/HASH.N, one for each chunk. Since a key's name fixes
// its value, writes may land in any order, and a listing of names shows what has to be repaired.
package consul

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
)

const (
	checkInterval = 2 * time.Second
	closeTimeout  = 5 * time.Second
)

// A Cache makes the keys under a prefix follow its tables. It holds every record in memory too,
// to write it again if Consul loses it.
type Cache struct {
	client *client
	token  string
	log    *slog.Logger
	wake   chan struct{}

	// These belong to Load, then Run, then Close.
	away    bool
	audited string // the client's version at the last audit

	mu     sync.Mutex
	tables []*Table
	wanted map[string][]byte   // by key
	dirty  map[string]struct{} // the keys to set if they are wanted, or else to delete
	unread map[string]*record  // by stem: those with a marker, which Consul has yet to supply
}

// New returns a cache that owns every key under prefix, which ends with a slash.
// Add its tables, and then call Load, Run and Close in turn.
func New(cfg config.Consul, prefix string, log *slog.Logger) (*Cache, error) {
	client, err := newClient(cfg, prefix)
	if err != nil {
		return nil, err
	}
	return &Cache{
		client: client, token: cfg.Token, log: log.With("consul", cfg.Host, "port", cfg.Port, "prefix", prefix),
		wake: make(chan struct{}, 1), wanted: map[string][]byte{}, dirty: map[string]struct{}{}, unread: map[string]*record{},
	}, nil
}

// Load reads the tables' records. If Consul is away they are left out, until Run finds them.
func (c *Cache) Load(ctx context.Context) {
	_, err := c.audit(ctx)
	c.report(err)
}

// Run writes changes, and repairs what Consul has lost, until ctx ends. It calls found when the
// tables have gained records that Load could not read.
func (c *Cache) Run(ctx context.Context, found func()) {
	check := time.Tick(checkInterval)
	for {
		wake := c.wake
		if c.away {
			wake = nil // Try again at the next check, not at each write.
		}
		var err error
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-check:
			var gained bool
			if gained, err = c.audit(ctx); gained {
				found()
			}
		}
		if err == nil {
			err = c.flush(ctx)
		}
		if ctx.Err() == nil {
			c.report(err)
		}
	}
}

// Close makes a last, short attempt at the writes that are left.
func (c *Cache) Close() {
	timeout := closeTimeout
	if c.away {
		timeout = probeTimeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := c.flush(ctx); err != nil {
		c.log.Warn("some facts did not reach Consul, and will be unknown until their minions connect again", "error", c.describe(err))
	}
	c.client.transport.CloseIdleConnections()
}

// report logs only the start and the end of an outage.
func (c *Cache) report(err error) {
	switch {
	case err != nil && !c.away:
		c.log.Warn("Consul is away; facts are held in memory until it returns", "error", c.describe(err))
	case err == nil && c.away:
		c.log.Warn("Consul is back, and up to date")
	}
	if c.away = err != nil; c.away {
		c.audited = ""
	}
}

// describe hides the token, since an error quotes the answer, and a proxy's may quote the request.
func (c *Cache) describe(err error) string {
	if c.token == "" {
		return err.Error()
	}
	return strings.ReplaceAll(err.Error(), c.token, "[token]")
}
