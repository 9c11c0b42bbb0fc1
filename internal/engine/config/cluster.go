package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// MaxMembers is the most replicas that JetStream keeps, and every member holds one.
	MaxMembers = 5
	minMembers = 3

	// clusterHeartbeat lets the minions of a member that has gone silent move on in time.
	clusterHeartbeat = 2 * time.Second
)

// Cluster holds the settings of a master that is a member of a cluster.
type Cluster struct {
	ClusterID        string   `key:"cluster_id"`      // empty for a lone master
	ClusterPeers     []string `key:"cluster_peers"`   // every member as host:port, sorted
	ClusterAddress   string   `key:"cluster_address"` // the one of them that is this member
	ClusterPort      int      `key:"cluster_port" default:"4507" min:"1" max:"65535"`
	ClusterInterface string   `key:"cluster_interface"`
}

func (m *Master) finishCluster(l *loader) error {
	if m.ClusterID == "" {
		if len(m.ClusterPeers) > 0 {
			return l.badKey("cluster_peers", "a cluster also needs a name, in cluster_id")
		}
		return nil
	}
	if strings.ContainsFunc(m.ClusterID, notInHostName) || len(m.ClusterID) > 64 {
		return l.badKey("cluster_id", fmt.Sprintf("got %q, want at most 64 letters, digits, dots and dashes", m.ClusterID))
	}
	if m.CacheDriver == "consul" {
		return l.badKey("cache", "cache: consul cannot be used with cluster_id, since a cluster shares facts in its own store")
	}
	if !m.MinionDataCache {
		return l.badKey("minion_data_cache", "it cannot be off with cluster_id, since members learn each other's minions' facts from the store")
	}
	if m.ClusterInterface == "" {
		m.ClusterInterface = m.Interface
	}
	if !slices.ContainsFunc(l.sources, func(s source) bool { return s.values.Value("heartbeat_interval") != nil }) {
		m.HeartbeatInterval = clusterHeartbeat
		l.opts.Set("heartbeat_interval", int(clusterHeartbeat/time.Second))
	}
	return m.findMembers(l)
}

func (c *Cluster) findMembers(l *loader) error {
	for i, name := range c.ClusterPeers {
		var ok bool
		if c.ClusterPeers[i], ok = masterAddress(name, c.ClusterPort); !ok {
			return l.badKey("cluster_peers", fmt.Sprintf("got %q, want a host, or a host and a port", name))
		}
	}
	slices.Sort(c.ClusterPeers)
	c.ClusterPeers = slices.Compact(c.ClusterPeers)
	if count := len(c.ClusterPeers); count < minMembers || count > MaxMembers {
		return l.badKey("cluster_peers", fmt.Sprintf("got %d members, want %d to %d, this one among them", count, minMembers, MaxMembers))
	}
	given := c.ClusterAddress
	if c.ClusterAddress, _ = masterAddress(given, c.ClusterPort); !slices.Contains(c.ClusterPeers, c.ClusterAddress) {
		return l.badKey("cluster_address", fmt.Sprintf("got %q, want this member's entry in cluster_peers: one of %s", given, strings.Join(c.ClusterPeers, ", ")))
	}
	return nil
}
