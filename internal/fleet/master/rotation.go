package master

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// loadIdentity makes a key only for a master that has never had one, since minions would refuse another.
func (m *Master) loadIdentity(dir string) (err error) {
	key, witness, stored := filepath.Join(dir, "master.pem"), filepath.Join(dir, "master.pem.witness"), filepath.Join(dir, storeFolder)
	if exists(witness) && !exists(key) {
		return fmt.Errorf("%s is gone; put it back from a backup, or remove %s to make a new key, which minions will refuse", key, witness)
	} else if exists(key) && !exists(stored) && m.Config.ClusterID == "" {
		m.log.Warn("the master has a key but no store, and starts with an empty one; if it had minions, stop it and use brine restore", "store", stored)
	}
	if m.Identity, err = link.LoadIdentity("master", key); err == nil {
		_, err = statedir.ReadOrCreate(witness, func() []byte { return nil })
	}
	return err
}

// RotateKey gives the master, or its whole cluster, a new key, and has the connected minions and syndics
// pin it. It returns the others, which trust the old key too until they next connect.
func (m *Master) RotateKey(ctx context.Context, patience time.Duration) (untold []string, err error) {
	if err := m.catchUp(ctx); err != nil {
		return nil, err
	}
	successor := m.Identity.Successor()
	if m.member == nil {
		err = m.adoptKey(successor)
	} else {
		err = m.member.adoptEverywhere(successor)
	}
	if err != nil {
		return nil, err
	}
	told := map[string]bool{}
	ids := m.announceKey(ctx, patience)
	if m.member != nil {
		ids = append(ids, m.member.askAll(&wire.Errand{Task: &wire.Errand_AnnounceKeyMs{AnnounceKeyMs: patience.Milliseconds()}})...)
	}
	for _, id := range ids {
		told[id] = true
	}
	for _, key := range m.Keys.List() {
		if key.GetState() == wire.KeyState_KEY_ACCEPTED && !link.IsRSA(key.GetPublic()) && !told[key.GetId()] {
			untold = append(untold, key.GetId())
		}
	}
	return untold, nil
}

func (m *Master) adoptKey(successor []byte) error {
	err := m.Identity.Adopt(successor)
	if err == nil {
		m.log.Warn("the master has a new key; earlier backups hold the old one", "fingerprint", link.Fingerprint(m.Identity.Public()))
	}
	return err
}

// adoptEverywhere goes in the order of cluster_peers, so that of two rotations at once, the first member refuses one.
func (c *member) adoptEverywhere(successor []byte) error {
	cfg, runs := c.master.Config, c.node.Runs()
	if len(runs) < len(cfg.ClusterPeers)-1 {
		return fmt.Errorf("the key is rotated only while every member is up: %s", strings.Join(c.node.Faults(), "; "))
	}
	var failures []error
	for i, run := range slices.Insert(runs, slices.Index(cfg.ClusterPeers, cfg.ClusterAddress), "") {
		var err error
		if run == "" {
			err = c.master.adoptKey(successor)
		} else {
			_, err = c.node.Ask(c.master.life, run, &wire.Errand{Task: &wire.Errand_AdoptKey{AdoptKey: successor}})
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s has not confirmed the new key: %w", cfg.ClusterPeers[i], err))
		}
		if err != nil && i == 0 {
			break
		}
	}
	if len(failures) > 0 {
		failures = append(failures, errors.New("compare salt-key -F on the members, and copy master.pem from one that has the newest key to any that lacks it"))
	}
	return errors.Join(failures...)
}

// announceKey returns the ids of this master's minions and syndics that have pinned its key.
func (m *Master) announceKey(ctx context.Context, patience time.Duration) (told []string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	claim := m.Identity.Claim().KeyClaim
	var (
		all sync.WaitGroup
		mu  sync.Mutex
	)
	tell := func(id string, send func() error) {
		all.Go(func() {
			if send() == nil {
				mu.Lock()
				defer mu.Unlock()
				told = append(told, id)
			}
		})
	}
	for _, s := range m.sessions.all() {
		if !link.IsRSA(s.peer.Key) {
			tell(s.peer.ID, func() error { return s.ping(ctx, &wire.Ping{MasterKey: claim}) })
		}
	}
	for _, id := range m.tree.Linked() {
		tell(id, func() error { return m.tree.AnnounceKey(ctx, id, claim, patience) })
	}
	all.Wait()
	return told
}
