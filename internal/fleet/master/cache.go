package master

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/consul"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/store"
)

func (m *Master) openCache() error {
	// Without minion_data_cache the roster empties the master's own tables, markers and all.
	if m.Config.CacheDriver != "consul" || !m.Config.MinionDataCache {
		return nil
	}
	prefix, err := consulPrefix(filepath.Join(m.Config.StateDir, "master", "consul.id"))
	if err != nil {
		return err
	}
	remote, err := consul.New(m.Config.Consul, prefix, m.log)
	if err != nil {
		return err
	}
	for name, records := range map[string]*store.Records{"facts": &m.store.Facts, "pillar": &m.store.Pillar, "mine": &m.store.Mine} {
		if *records, err = remote.Table(name, *records); err != nil {
			return err
		}
	}
	m.consul = remote
	remote.Load(m.life)
	return nil
}

// consulPrefix is random, not made from the master's key, which several masters may share.
func consulPrefix(path string) (string, error) {
	content, err := statedir.ReadOrCreate(path, func() []byte { return []byte(strings.ToLower(rand.Text()[:12]) + "\n") })
	if err != nil {
		return "", err
	}
	name := strings.TrimSpace(string(content))
	if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(name) {
		return "", fmt.Errorf("%s must hold one word, which names this master's keys in Consul; remove it to get a new one", path)
	}
	return "brine/" + name + "/", nil
}

func (m *Master) runCache(ctx context.Context) {
	if m.consul == nil {
		return
	}
	m.consul.Run(ctx, func() {
		if err := m.Roster.Recover(); err != nil {
			m.log.Error("cannot use some of the facts in Consul", "error", err)
		}
	})
}

func (m *Master) closeCache() {
	if m.consul != nil {
		m.consul.Close()
	}
}
