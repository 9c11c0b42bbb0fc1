package config

import (
	"strings"
	"testing"
	"time"
)

const threeMembers = "cluster_id: prod\ncluster_peers: [m3, 'm2:99', m1]\n"

func TestClusterMembersAreNamedOneWay(t *testing.T) {
	m, err := LoadMaster(tree(t, "master", threeMembers+"cluster_address: m1"))
	must(t, err)
	equal(t, "peers", strings.Join(m.ClusterPeers, " "), "m1:4507 m2:99 m3:4507")
	equal(t, "address", m.ClusterAddress, "m1:4507")
	equal(t, "heartbeat", m.HeartbeatInterval, clusterHeartbeat)

	m, err = LoadMaster(tree(t, "master", threeMembers+"cluster_address: m1\nheartbeat_interval: 10"))
	must(t, err)
	equal(t, "a heartbeat that is set", m.HeartbeatInterval, 10*time.Second)
}

func TestBadClusterSettingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"cluster_peers: [a, b, c]":                    "needs a name",
		"cluster_id: a b":                             `cluster_id: got "a b"`,
		"cluster_id: x\ncluster_peers: [a, b, a]":     "got 2 members, want 3 to 5",
		"cluster_id: x\ncluster_peers: [a, b, 'c d']": `got "c d"`,
		threeMembers:                              "one of m1:4507, m2:99, m3:4507",
		threeMembers + "cluster_address: m2":      `cluster_address: got "m2"`,
		threeMembers + "cache: consul":            "consul cannot be used with cluster_id",
		threeMembers + "cache: Consul":            "consul cannot be used with cluster_id",
		threeMembers + "minion_data_cache: False": "minion_data_cache: it cannot be off",
	} {
		_, err := LoadMaster(tree(t, "master", text))
		_ = failure(t, err, want)
	}
}
